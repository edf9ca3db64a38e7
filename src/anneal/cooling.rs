//! Cooling schedules, worked out from the weights or from good states.

use crate::Machine;
use crate::statistics::quantile;

/// The share of a run that is spent below the freezing range.
const TAIL: f64 = 0.04;
/// A run starts where even a unit that is costly to flip has this log chance against it.
const HOT_LOG_ODDS: f64 = 8.5;
/// It has frozen where flips that cost anything have this mean chance.
const COLD_CHANCE: f64 = 0.0007;

/// Three inverse temperatures, each in inverse proportion to the weights.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Cooling {
    /// Even strongly coupled units still move.
    hot: f64,
    /// Even weakly coupled units have settled.
    cold: f64,
    /// Small weights, which break ties between large ones, have settled too.
    frozen: f64,
}

fn sizes<'a>(values: impl IntoIterator<Item = &'a f64>, floor: f64) -> Vec<f64> {
    values.into_iter().map(|value| value.abs()).filter(|&size| size > floor).collect()
}

impl Cooling {
    /// Zero temperature throughout.
    const QUENCH: Self = Self { hot: f64::INFINITY, cold: f64::INFINITY, frozen: f64::INFINITY };

    /// A first guess, from the weights alone.
    pub fn of(machine: &Machine) -> Self {
        let fields = sizes(&machine.typical_fields(), 0.0);
        if fields.is_empty() {
            return Self::QUENCH;
        }
        // A spin glass orders where the temperature equals the typical field.
        let hot = 1.2 / quantile(&fields, 0.98);
        let cold = 7.0 / quantile(&fields, 0.1);
        let frozen = 5.0
            / quantile(&sizes(machine.weights().iter().chain(machine.clause_costs()), 0.0), 0.02);
        Self { hot, cold, frozen: frozen.clamp(2.0 * cold, 1e4 * cold) }
    }

    /// From what single flips cost in some good states, which the weights alone do not show where
    /// large ones cancel, as penalties do.
    pub fn around(machine: &Machine, states: &[&[u8]]) -> Self {
        let fields: Vec<f64> = states
            .iter()
            .flat_map(|state| machine.moves_from(state))
            .map(|(cost, ..)| cost / 2.0)
            .collect();
        let mut fields = sizes(&fields, 16.0 * machine.energy_rounding());
        if fields.is_empty() {
            return Self::of(machine);
        }
        fields.sort_unstable_by(f64::total_cmp);
        let costs: Vec<f64> =
            (0..256).map(|place| 2.0 * fields[(2 * place + 1) * fields.len() / 512]).collect();
        let hot = HOT_LOG_ODDS / costs[250];
        let mut cold = 1.5 * hot;
        while costs.iter().map(|cost| (-cold * cost).exp()).sum::<f64>() > 256.0 * COLD_CHANCE
            && cold < 1e6 * hot
        {
            cold *= 1.1;
        }
        Self { hot, cold, frozen: (4.0 / fields[0]).clamp(2.0 * cold, 30.0 * cold) }
    }

    /// The first β, and the last that is not at zero temperature.
    pub fn ends(self) -> [f64; 2] {
        [self.hot, self.frozen]
    }

    /// The colder half of the range, in which a given start is not forgotten at once.
    pub fn gentle(self) -> Self {
        Self { hot: self.hot.sqrt() * self.cold.sqrt(), ..self }
    }

    /// The β of one sweep of a run. The last few are at zero temperature.
    pub fn beta(self, sweep: usize, sweeps: usize) -> f64 {
        let warm = sweeps - (sweeps / 10).clamp(1, 4);
        let along = (sweep as f64 + 0.5) / warm as f64;
        let between = |from: f64, to: f64, share: f64| from * (to / from).powf(share);
        if sweep >= warm || self.hot.is_infinite() {
            f64::INFINITY
        } else if along < 1.0 - TAIL {
            between(self.hot, self.cold, along / (1.0 - TAIL))
        } else {
            between(self.cold, self.frozen, (along - 1.0) / TAIL + 1.0)
        }
    }
}
