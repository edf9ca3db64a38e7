//! Chooses a sparse graph: the best on a path of L1 penalties, by one of two judges.

mod ebic;
mod folds;
mod path;
mod support;

pub(crate) use folds::Folds;

use super::data::Data;
use super::problem::Problem;
use super::{Selection, Settings};
use crate::{Error, Machine, Observer, Progress, Result};
use path::Path;
use std::borrow::Cow;

const USUAL_GAMMA: f64 = 0.25;

/// The chosen graph, at temperature 1 with the weights that pseudolikelihood gives it.
pub(super) fn choose(
    problem: &Problem,
    data: &Data,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Machine> {
    if data.table.is_distribution() {
        return Err(Error::invalid(
            "--sparse weighs edges against the number of rows; give weights that are counts",
        ));
    }
    let watcher =
        |_| observer.observe(Progress { stage: "choosing edges", fraction: 0.0, figure: None });
    let mut path = Path::new(problem, data, settings.seed, &watcher)?;
    let strongest = path.strongest_pull()?;
    let best = match settings.sparse {
        Some(Selection::Cv) => {
            let folds =
                Folds { table: Cow::Borrowed(data.table), settings: settings.clone(), strongest };
            path.follow(strongest, folds.best_length(observer)?, |_| Ok(None))?.0
        }
        _ => ebic::best(&mut path, strongest, settings.gamma.unwrap_or(USUAL_GAMMA))?,
    };
    support::on_own_graph(&best.machine, true)
}
