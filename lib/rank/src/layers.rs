//! The arithmetic that the two networks share.

use std::array;

use bytemuck::{Pod, cast_slice};

/// How many numbers a struct of signals has.
pub const fn width<Signals>() -> usize {
    size_of::<Signals>() / size_of::<f32>()
}

pub fn numbers<Signals: Pod>(signals: &Signals) -> &[f32] {
    cast_slice(std::slice::from_ref(signals))
}

/// `weights` has a row for each input.
#[inline]
pub fn layer<const UNITS: usize>(mut sums: [f32; UNITS], inputs: &[f32], weights: &[[f32; UNITS]]) -> [f32; UNITS] {
    for (&input, row) in inputs.iter().zip(weights) {
        add(&mut sums, input, row);
    }
    sums
}

#[inline]
pub fn rectified<const UNITS: usize>(sums: [f32; UNITS]) -> [f32; UNITS] {
    array::from_fn(|unit| sums[unit].max(0.0))
}

#[inline]
pub fn add(sums: &mut [f32], factor: f32, row: &[f32]) {
    for (sum, value) in sums.iter_mut().zip(row) {
        *sum += factor * value;
    }
}

#[inline]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The softmax.
pub fn likelihoods(scores: impl Iterator<Item = f32> + Clone) -> Vec<f32> {
    let best = scores.clone().fold(f32::MIN, f32::max);
    let odds: Vec<f32> = scores.map(|score| (score - best).exp()).collect();
    let all: f32 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / all).collect()
}
