//! Judges a fit with fresh chains, since persistent ones can hide a mode that they never visit.

use super::clamped::fixed_means;
use crate::learn::centring::Centring;
use crate::learn::data::Data;
use crate::learn::problem::Problem;
use crate::table::Cells;
use crate::vector::singles;
use crate::{Error, Machine, Observer, Result, States, Table, sample};

const UNCHECKED: &str =
    "fresh chains did not mix in the time allowed, so the fit could not be checked";

pub(super) struct Check {
    pub draws: Option<States>,
    /// Whether plain sweeps failed to mix.
    pub stuck: bool,
    /// What is wrong, if anything.
    pub fault: Option<String>,
}

/// The means that the machine should have, and how many rows stand behind them.
pub(super) struct Target {
    pub means: Vec<f64>,
    pub rows: f64,
    /// How far an L1 penalty may hold a mean from that.
    pub pull: f64,
}

pub(super) fn fresh_check(
    problem: &Problem,
    machine: &Machine,
    target: &Target,
    settings: &sample::Settings,
    observer: &dyn Observer,
) -> Result<Check> {
    let samples = match sample::sample(machine, settings, observer) {
        Err(Error::Interrupted) => {
            return Ok(Check { draws: None, stuck: false, fault: Some(UNCHECKED.into()) });
        }
        samples => samples?,
    };
    let table = Table::new(machine.units().to_vec(), samples.states.clone(), Cells::States)?;
    let fresh = fixed_means(machine, &Data::whole(&table));
    let centring = Centring::new(problem);
    let mut misses: Vec<f32> =
        fresh.iter().zip(&target.means).map(|(fresh, wanted)| (fresh - wanted) as f32).collect();
    centring.centre(&mut misses);
    let squares = centring.mean_squares(misses.len(), Some(&singles(&target.means)), 0.0);
    let mut worst: Option<(f64, Vec<usize>)> = None;
    problem.graph().for_each_term(|term, units| {
        // Six errors of the draws and one of the data; a rare feature is allowed a few events.
        let spread = f64::from(squares[term]).sqrt();
        let allowed = spread * (6.0 / samples.effective.sqrt() + 1.0 / target.rows.sqrt())
            + 40.0 / samples.effective
            + target.pull;
        let excess = f64::from(misses[term].abs()) / allowed;
        if spread > 0.0 && excess > worst.as_ref().map_or(1.0, |worst| worst.0) {
            worst =
                Some((excess, units.iter().map(|&slot| problem.graph().unit_of(slot)).collect()));
        }
    });
    let fault = match worst {
        Some((_, units)) => {
            Some(format!("fresh samples do not match the data, worst in {}", problem.named(&units)))
        }
        None if !samples.converged => Some(UNCHECKED.into()),
        None => None,
    };
    let stuck = samples.method == sample::Method::Tempering;
    Ok(Check { draws: Some(samples.states), stuck, fault })
}
