//! Where a long picture, such as a scrolling screenshot, is cut so that its text stays readable.

use std::ops::Range;

/// Providers scale down what is longer, or refuse it.
pub const MAX_EDGE: u32 = 1568;
/// A longer picture is scaled down further instead. Each slice costs as much as a picture.
pub const MOST_SLICES: u32 = 8;
/// Up to this ratio of its edges, which is above a phone screen's, a picture is readable whole.
const LONGEST_WHOLE_RATIO: f64 = 2.5;
/// The short edge is scaled down to this, at which a phone's small print is still readable.
const READABLE_EDGE: f64 = 896.0;
/// Neighbours share this part of a slice, so that a line at a cut is whole in one of them.
const OVERLAP: f64 = 0.04;

/// The stretches of the longer edge that the slices show. There are none for a picture that is shown whole.
pub fn stretches(width: u32, height: u32) -> Vec<Range<u32>> {
    let long = f64::from(width.max(height));
    let short = f64::from(width.min(height));
    let longest_slice = f64::from(MAX_EDGE) * (short / READABLE_EDGE).max(1.0);
    if long <= short * LONGEST_WHOLE_RATIO || long <= longest_slice {
        return Vec::new();
    }
    let count = (((long / longest_slice - OVERLAP) / (1.0 - OVERLAP)).ceil() as u32).min(MOST_SLICES);
    let length = long / (f64::from(count) * (1.0 - OVERLAP) + OVERLAP);
    let starts = (0..count).map(|place| f64::from(place) * length * (1.0 - OVERLAP));
    starts.map(|start| start.round() as u32..(start + length).round() as u32).collect()
}
