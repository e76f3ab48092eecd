//! A tool's argument that may come as a number or as text.

use anyhow::bail;
use serde::Deserialize;

/// Models write numbers bare or quoted, whatever the schema says.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or a string")]
pub(crate) enum Scalar {
    Whole(i64),
    Number(f64),
    Text(String),
}

impl Scalar {
    pub fn text(&self) -> String {
        match self {
            Self::Whole(number) => number.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.trim().to_owned(),
        }
    }

    /// The value of `field`, as a number from 0 to `most`.
    pub fn up_to(&self, field: &str, most: u64) -> anyhow::Result<f64> {
        match self.text().parse::<f64>() {
            Ok(count) if (0.0..=most as f64).contains(&count) => Ok(count),
            _ => bail!("`{field}` must be a number from 0 to {most}"),
        }
    }
}
