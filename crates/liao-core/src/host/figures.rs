//! The port that draws formulas and tables.

use async_trait::async_trait;

use crate::message::{DrawnFigure, Figure};

/// Draws formulas and tables with the machine's fonts.
#[async_trait]
pub trait Figures: Send + Sync {
    /// Those of `figures` that can be drawn. One with bad LaTeX, or with a character that no font has, is left out.
    async fn draw(&self, figures: &[Figure]) -> Vec<DrawnFigure>;
}
