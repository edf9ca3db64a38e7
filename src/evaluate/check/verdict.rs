//! Whether a sum of squared deviations is more than noise.

use serde::Serialize;

/// A check fails when noise alone would give so large a misfit less often than this.
pub const LEVEL: f64 = 0.01;

/// The judgement of one family of statistics.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Verdict {
    /// The root mean square deviation, in standard errors. It is near 1 for the true machine, and
    /// less for what a fit was made to match.
    pub misfit: f64,
    /// About how often noise alone would give a larger misfit.
    pub p_value: f64,
    /// Whether that is at least [`LEVEL`].
    pub passes: bool,
}

impl Verdict {
    /// For a mean square that under noise alone is χ² over its degrees of `freedom`.
    pub(super) fn new(mean_square: f64, freedom: f64) -> Self {
        // Its cube root is nearly normal (Wilson and Hilferty 1931).
        let variance = 2.0 / (9.0 * freedom);
        let z = (mean_square.cbrt() - 1.0 + variance) / variance.sqrt();
        let p_value = 0.5 * libm::erfc(z / std::f64::consts::SQRT_2);
        Self { misfit: mean_square.sqrt(), p_value, passes: p_value >= LEVEL }
    }
}
