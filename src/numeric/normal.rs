//! The normal distribution.

use std::f64::consts::TAU;

use super::summary::ValueSummary;

#[derive(Clone, Copy)]
pub struct Normal {
    pub mu: f64,
    pub sigma: f64,
}

impl Normal {
    /// The logarithm of the density at `mu`.
    pub(super) fn log_peak(self) -> f64 {
        -self.sigma.ln() - TAU.ln() / 2.0
    }

    /// Gives each missing parameter its maximum-likelihood value, and returns the log-likelihood.
    /// That is a function of the moments alone, so no density is ever formed, or can underflow.
    pub(crate) fn fit(summary: &ValueSummary, mu: Option<f64>, sigma: Option<f64>) -> (Self, f64) {
        let spread = summary.spread(mu);
        let normal = Self { mu: mu.unwrap_or(summary.mean()), sigma: sigma.unwrap_or(spread) };
        (normal, summary.count as f64 * (normal.log_peak() - (spread / normal.sigma).powi(2) / 2.0))
    }
}
