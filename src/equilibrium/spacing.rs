//! Spaces temperatures evenly in thermodynamic length, for tempering and for AIS.

use super::Schedule;

/// A schedule between the ends of `old`, whose `gaps` gaps are equally long. `lengths` are those of
/// the old gaps, all above 0, and β is taken to change evenly within each.
pub(super) fn equally_spaced(old: &Schedule, lengths: &[f64], gaps: usize) -> Schedule {
    let mut distances = vec![0.0];
    lengths.iter().for_each(|length| distances.push(distances[distances.len() - 1] + length));
    let beta = |gap: usize| {
        let goal = distances[lengths.len()] * gap as f64 / gaps as f64;
        let after = distances.partition_point(|&distance| distance <= goal).min(lengths.len());
        let share = (goal - distances[after - 1]) / (distances[after] - distances[after - 1]);
        old.beta(after - 1) + share * (old.beta(after) - old.beta(after - 1))
    };
    Schedule::Listed((0..gaps).map(beta).chain([old.beta(lengths.len())]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_gets_steps_in_proportion_to_its_length() {
        let spaced = equally_spaced(&Schedule::Linear(3, [1.0, 0.0]), &[1.0, 4.0], 5);
        assert_eq!(spaced.betas(), [1.0, 0.5, 0.375, 0.25, 0.125, 0.0]);
    }
}
