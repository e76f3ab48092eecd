//! Embeddings in few bytes, and the arithmetic of finding the closest.
//!
//! A [`Vector`] has a byte for each dimension, which moves a cosine by less than 0.01. A [`Sketch`] of some vectors has
//! a bit for each, and tells which of them are worth reading.

/// A direction, with one signed byte for each dimension.
#[derive(Debug, Clone, Copy)]
pub struct Vector<'a>(pub &'a [u8]);

/// The bytes of a [`Vector`].
pub fn quantise(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(0.0, |largest, x| x.abs().max(largest));
    vector.iter().map(|x| (x / largest * 127.0).round() as i8 as u8).collect()
}

impl Vector<'_> {
    fn norm(self) -> f32 {
        let square = |x: &u8| i32::from(*x as i8) * i32::from(*x as i8);
        (self.0.iter().map(square).fold(0, i32::wrapping_add) as f32).sqrt()
    }

    /// With length 1, or all zeros.
    fn unit(self) -> impl Iterator<Item = f32> {
        let scale = 1.0 / self.norm().max(1.0);
        self.0.iter().map(move |x| f32::from(*x as i8) * scale)
    }
}

/// Some vectors of one size, each as the signs of its difference from their mean.
///
/// The bytes are the number of dimensions, the mean's length and direction, and then each vector's id, scale and signs.
#[derive(Debug, Clone, Copy)]
pub struct Sketch<'a> {
    header: &'a [u8],
    mean_length: f32,
    mean: Vector<'a>,
    entries: &'a [u8],
}

const ID_BYTES: usize = size_of::<i64>();
const SCALE_BYTES: usize = size_of::<f32>();

/// The bytes of a [`Sketch`] of vectors that have `dimensions`.
pub fn sketch(dimensions: usize, vectors: &[(i64, Vector)]) -> Vec<u8> {
    let mut mean = vec![0.0; dimensions];
    for (_, vector) in vectors {
        mean.iter_mut().zip(vector.unit()).for_each(|(mean, x)| *mean += x / vectors.len() as f32);
    }
    let mean_length = mean.iter().map(|x| x * x).sum::<f32>().sqrt();
    let direction = quantise(&mean);
    let mean: Vec<_> = Vector(&direction).unit().map(|x| x * mean_length).collect();

    let mut bytes = [&(dimensions as u32).to_le_bytes(), &mean_length.to_le_bytes(), &direction[..]].concat();
    for (id, vector) in vectors {
        let rest: Vec<_> = vector.unit().zip(&mean).map(|(x, mean)| x - mean).collect();
        // With this scale, a product with the signs is neither too high nor too low on average.
        let scale =
            rest.iter().map(|x| x * x).sum::<f32>() / rest.iter().map(|x| x.abs()).sum::<f32>().max(f32::EPSILON);
        bytes.extend(id.to_le_bytes());
        bytes.extend(scale.to_le_bytes());
        bytes
            .extend(rest.chunks(8).map(|eight| eight.iter().rev().fold(0, |signs, x| signs << 1 | u8::from(*x > 0.0))));
    }
    bytes
}

impl<'a> Sketch<'a> {
    /// Reads what [`sketch`] made.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (dimensions, rest) = bytes.split_first_chunk()?;
        let (mean_length, rest) = rest.split_first_chunk()?;
        let (mean, entries) = rest.split_at_checked(u32::from_le_bytes(*dimensions) as usize)?;
        let header = &bytes[..bytes.len() - entries.len()];
        Some(Self { header, mean_length: f32::from_le_bytes(*mean_length), mean: Vector(mean), entries })
    }

    /// Each vector's id, and all of its bytes.
    fn entries(&self) -> impl Iterator<Item = (i64, &'a [u8])> + use<'a> {
        let entries = self.entries.chunks_exact(ID_BYTES + SCALE_BYTES + self.mean.0.len().div_ceil(8));
        entries.filter_map(|entry| Some((i64::from_le_bytes(*entry.first_chunk()?), entry)))
    }

    /// The ids of its vectors.
    pub fn ids(&self) -> impl Iterator<Item = i64> + use<'a> {
        self.entries().map(|(id, _)| id)
    }

    /// Its bytes, with only the vectors that pass a test.
    pub fn keeping(&self, test: impl Fn(i64) -> bool) -> Vec<u8> {
        let kept = self.entries().filter(|(id, _)| test(*id)).map(|(_, entry)| entry);
        [self.header].into_iter().chain(kept).collect::<Vec<_>>().concat()
    }
}

/// A guess at a cosine.
#[derive(Debug, Clone, Copy)]
pub struct Estimate {
    /// The vector's id.
    pub id: i64,
    /// What its cosine is below, 39 times in 40.
    pub at_most: f32,
}

const TARGET_LENGTH: f32 = i16::MAX as f32;

/// What the closest vectors are sought for.
pub struct Target {
    /// It has finer steps than a [`Vector`], since its rounding would add to theirs.
    vector: Vec<i16>,
    /// For each byte of signs and each value of it, its product with the target, in units of `unit`.
    products: Vec<[i8; 256]>,
    unit: f32,
}

impl Target {
    /// A target.
    pub fn new(vector: &[f32]) -> Self {
        let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt();
        let unit: Vec<_> = vector.iter().map(|x| x / length).collect();
        let vector = unit.iter().map(|x| (x * TARGET_LENGTH).round() as i16).collect();
        let largest = unit.chunks(8).map(|eight| eight.iter().map(|x| x.abs()).sum()).fold(f32::EPSILON, f32::max);
        let product = |eight: &[f32], signs: usize| {
            let sum: f32 = eight.iter().enumerate().map(|(bit, x)| if signs >> bit & 1 == 1 { *x } else { -x }).sum();
            (sum / largest * 127.0).round() as i8
        };
        let products = unit.chunks(8).map(|eight| std::array::from_fn(|signs| product(eight, signs))).collect();
        Self { vector, products, unit: largest / 127.0 }
    }

    /// The cosine with a vector, if it has the same size and a direction.
    pub fn cosine(&self, vector: Vector) -> Option<f32> {
        let product = |(a, b): (&u8, &i16)| i32::from(*a as i8) * i32::from(*b);
        let product = vector.0.iter().zip(&self.vector).map(product).fold(0, i32::wrapping_add) as f32;
        let cosine = product / (vector.norm() * TARGET_LENGTH);
        let has_direction = self.vector.iter().any(|x| *x != 0);
        Some(cosine).filter(|cosine| vector.0.len() == self.vector.len() && has_direction && cosine.is_finite())
    }

    /// Guesses the cosine with each vector of a sketch, if they have the same size.
    pub fn estimate(&self, sketch: Sketch, estimates: &mut Vec<Estimate>) {
        if sketch.mean.0.len() != self.vector.len() {
            return;
        }
        let with_mean = self.cosine(sketch.mean).unwrap_or(0.0) * sketch.mean_length;
        for (id, entry) in sketch.entries() {
            let Some((scale, signs)) = entry[ID_BYTES..].split_first_chunk() else { continue };
            // Signs miss by 0.6 times the scale, as a standard deviation.
            let product = self.product_with(signs) as f32 * self.unit + 2.0 * 0.6;
            estimates.push(Estimate { id, at_most: with_mean + f32::from_le_bytes(*scale) * product });
        }
    }

    fn product_with(&self, signs: &[u8]) -> i32 {
        let look_up = |(products, signs): (&[i8; 256], &u8)| i32::from(products[usize::from(*signs)]);
        // In eights, which the compiler unrolls.
        let (product_eights, last_products) = self.products.as_chunks::<8>();
        let (sign_eights, last_signs) = signs.as_chunks::<8>();
        let eights = product_eights.iter().zip(sign_eights);
        eights.map(|(products, signs)| products.iter().zip(signs).map(look_up).sum::<i32>()).sum::<i32>()
            + last_products.iter().zip(last_signs).map(look_up).sum::<i32>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Term;

    /// Vectors that share a direction, as those of real models do.
    fn vector(seed: i64) -> Vec<f32> {
        let die = |name: String| Term::spelled(&name).0 as u16 as f32 / 32768.0 - 1.0;
        (0..203).map(|place| die(format!("{seed} {place}")) + die(format!("{place}"))).collect()
    }

    #[test]
    fn an_estimate_is_seldom_too_low_and_never_far_too_high() {
        let vectors: Vec<_> = (0..400).map(|id| quantise(&vector(id))).collect();
        let bytes = sketch(203, &(0..).zip(vectors.iter().map(|vector| Vector(vector))).collect::<Vec<_>>());
        let bytes = Sketch::new(&bytes).unwrap().keeping(|id| id != 7);
        let target = Target::new(&vector(3));
        let mut estimates = Vec::new();
        target.estimate(Sketch::new(&bytes).unwrap(), &mut estimates);

        let slack =
            |estimate: &Estimate| estimate.at_most - target.cosine(Vector(&vectors[estimate.id as usize])).unwrap();
        assert_eq!(estimates.len(), 399);
        assert!(estimates.iter().filter(|estimate| slack(estimate) < 0.0).count() < 20);
        assert!(estimates.iter().all(|estimate| slack(estimate) < 0.2));
    }
}
