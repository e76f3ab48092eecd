//! A neural network with one hidden layer.

use super::{
    features::FEATURES,
    weights::{OUTPUT_BIAS, UNITS},
};

/// The chance, from 0 to 1, for a line with these features.
pub fn chance(features: &[f32]) -> f64 {
    let contribution = |[output_weight, bias, weights @ ..]: &[f32; FEATURES + 2]| {
        let sum: f32 = weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum();
        output_weight * (bias + sum).max(0.0)
    };
    let log_odds = OUTPUT_BIAS + UNITS.iter().map(contribution).sum::<f32>();
    1.0 / (1.0 + f64::from(-log_odds).exp())
}
