//! Shares with their uncertainty, and quantiles.

use serde::Serialize;

/// The normal quantile for a two-sided 95% interval.
const Z: f64 = 1.959_964;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Share {
    pub count: usize,
    pub of: usize,
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

impl Share {
    /// With Wilson's interval, which stays honest for small samples and for counts of none or all.
    pub fn new(count: usize, of: usize) -> Option<Self> {
        let (size, rate) = (of as f64, ratio(count, of)?);
        let centre = rate + Z * Z / (2.0 * size);
        let spread = Z * (rate * (1.0 - rate) / size + Z * Z / (4.0 * size * size)).sqrt();
        let bound = |bound: f64| (bound / (1.0 + Z * Z / size)).clamp(0.0, 1.0);
        let [rate, low, high] = [rate, bound(centre - spread), bound(centre + spread)].map(|x| (x * 1e3).round() / 1e3);
        Some(Self { count, of, rate, low, high })
    }
}

pub fn ratio(count: usize, of: usize) -> Option<f64> {
    (of > 0).then(|| count as f64 / of as f64)
}

/// Interpolated between the two nearest values, and rounded.
pub fn quantile(sorted: &[u64], share: f64) -> Option<u64> {
    let place = share * sorted.len().checked_sub(1)? as f64;
    let (below, above) = (sorted[place.floor() as usize] as f64, sorted[place.ceil() as usize] as f64);
    Some((below + (above - below) * place.fract()).round() as u64)
}

pub fn mean(values: &[u64]) -> Option<u64> {
    let sum: f64 = values.iter().map(|value| *value as f64).sum();
    (!values.is_empty()).then(|| (sum / values.len() as f64).round() as u64)
}
