//! Measures lines for `scripts/follow-ups/fit.py`.
//!
//! It reads one chat after another as JSON, and writes the features of each case as little-endian 32-bit floats.

use std::io::{self, BufReader, BufWriter, Write};

use jiff::Timestamp;
use liao_engine::follow_ups::{Line, Person, features};
use serde::Deserialize;

#[derive(Deserialize)]
struct Said {
    speaker: u32,
    to: Option<u32>,
    time: i64,
    text: String,
    /// Those who in turn play the bot for this line.
    bots: Vec<u32>,
}

fn main() -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for chat in serde_json::Deserializer::from_reader(BufReader::new(io::stdin())).into_iter::<Vec<Said>>() {
        let mut earlier = Vec::new();
        for said in chat? {
            let at = Timestamp::from_second(said.time)?;
            let line = Line::new(Person(said.speaker), said.to.map(Person), at, &said.text);
            for feature in said.bots.iter().flat_map(|&bot| features(&line, earlier.iter().rev(), Person(bot))) {
                out.write_all(&feature.to_le_bytes())?;
            }
            earlier.push(line);
        }
    }
    Ok(out.flush()?)
}
