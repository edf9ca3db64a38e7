//! The mean of some iterates, which has less noise than the last (Polyak and Juditsky 1992).

/// Under an L1 penalty, a weight that was zero in more than this share of them is zero.
const ZERO_SHARE: f64 = 0.1;

#[derive(Default)]
pub(in crate::learn) struct IterateAverage {
    sums: Vec<f64>,
    count: f64,
    /// Under an L1 penalty, how often each weight was zero.
    zeros: Vec<u32>,
}

impl IterateAverage {
    pub fn add(&mut self, weights: &[f32], has_l1: bool) {
        self.zeros.resize(if has_l1 { weights.len() } else { 0 }, 0);
        for (zeros, &weight) in self.zeros.iter_mut().zip(weights) {
            *zeros += u32::from(weight == 0.0);
        }
        self.sums.resize(weights.len(), 0.0);
        self.sums.iter_mut().zip(weights).for_each(|(sum, &weight)| *sum += f64::from(weight));
        self.count += 1.0;
    }

    /// The mean, if there were any iterates.
    pub fn mean(&self) -> Option<Vec<f32>> {
        let mean = |(term, sum): (usize, &f64)| match self.zeros.get(term) {
            Some(&zeros) if f64::from(zeros) > ZERO_SHARE * self.count => 0.0,
            _ => (sum / self.count) as f32,
        };
        (self.count > 0.0).then(|| self.sums.iter().enumerate().map(mean).collect())
    }
}
