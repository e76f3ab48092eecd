//! Draws formulas and tables, in a child process.

mod fonts;
mod formula;
mod sketch;
mod table;

use std::{io, panic::AssertUnwindSafe, time::Duration};

use async_trait::async_trait;
use bytes::{Buf, Bytes};
use liao_core::{
    host::Figures,
    message::{DrawnFigure, Figure, FigureSource},
};
use tokio::sync::Semaphore;

use self::fonts::{Fonts, SystemFonts};
use crate::worker::{Job, Work, Worker};

const CHILDREN_AT_ONCE: usize = 2;
/// After this long in the queue, an answer is better sent as text.
const WAIT_FOR_TURN: Duration = Duration::from_secs(10);

/// Its input is a JSON list of sources. For each, its output has a length in four bytes and a PNG of that length,
/// which is empty if the figure cannot be drawn.
pub const JOB: Job = Job {
    name: "draw-figures",
    max_time: Duration::from_secs(20),
    max_memory: 256 << 20,
    max_output: 16 << 20,
    prepare,
};

pub struct Drawer {
    worker: Worker,
    children: Semaphore,
}

impl Drawer {
    pub fn new(worker: Worker) -> Self {
        Self { worker, children: Semaphore::new(CHILDREN_AT_ONCE) }
    }

    async fn run(&self, figures: &[Figure]) -> io::Result<Bytes> {
        let sources: Vec<_> = figures.iter().map(|figure| &figure.content).collect();
        let input = serde_json::to_vec(&sources)?;
        let _turn = tokio::time::timeout(WAIT_FOR_TURN, self.children.acquire()).await?;
        self.worker.run(&JOB, vec![input.into()]).await.map(Bytes::from).map_err(io::Error::other)
    }
}

#[async_trait]
impl Figures for Drawer {
    async fn draw(&self, figures: &[Figure]) -> Vec<DrawnFigure> {
        let failed = |error: &io::Error| tracing::warn!("formulas and tables stay text, as drawing failed: {error}");
        let mut output = self.run(figures).await.inspect_err(failed).unwrap_or_default();
        let drawn = |figure: &Figure| {
            let length = output.try_get_u32().ok()? as usize;
            let png = (1..=output.len()).contains(&length).then(|| output.split_to(length))?;
            Some(Figure { words: figure.words.clone(), content: png })
        };
        figures.iter().filter_map(drawn).collect()
    }
}

fn prepare() -> Work {
    let system = SystemFonts::open();
    Box::new(move |input, output| {
        let fonts = Fonts::new(system);
        for source in serde_json::from_slice::<Vec<FigureSource>>(&input)? {
            // A formula that trips the library must not cost the others their pictures.
            let png = std::panic::catch_unwind(AssertUnwindSafe(|| draw(&source, &fonts)));
            let png = png.ok().flatten().unwrap_or_default();
            output.write_all(&(png.len() as u32).to_be_bytes())?;
            output.write_all(&png)?;
        }
        Ok(())
    })
}

fn draw(source: &FigureSource, fonts: &Fonts) -> Option<Vec<u8>> {
    match source {
        FigureSource::Formula(latex) => formula::display(latex, fonts)?.to_png(),
        FigureSource::Table(rows) => table::sketch(rows, fonts)?.to_png(),
    }
}
