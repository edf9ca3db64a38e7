//! The learning rate at each step.

#[derive(Clone, Copy)]
pub(in crate::learn) struct LearningRate {
    pub initial: f64,
    pub decay: Decay,
}

/// The rate at step t, over the initial one.
#[derive(Clone, Copy)]
pub(in crate::learn) enum Decay {
    /// `1 / (1 + t / steps)`.
    InverseTime { steps: f64 },
    /// `√(steady / t)`, and at most 1.
    InverseRoot { steady: f64 },
    /// 1 until this share of the budget is left, and then evenly down to 0.
    Linear { share: f64 },
    /// `ratioᵗ`, where t counts whole stages.
    Geometric { ratio: f32 },
}

impl LearningRate {
    /// Only a linear decay looks at the share of the budget that is left.
    pub fn at(self, step: usize, share_left: f64) -> f32 {
        let factor = match self.decay {
            Decay::InverseTime { steps } => 1.0 / (1.0 + step as f64 / steps),
            Decay::InverseRoot { steady } => (steady / step as f64).sqrt().min(1.0),
            Decay::Linear { share } => (share_left / share).min(1.0),
            Decay::Geometric { ratio } => {
                return (0..step).fold(self.initial as f32, |rate, _| ratio * rate);
            }
        };
        (self.initial * factor) as f32
    }
}
