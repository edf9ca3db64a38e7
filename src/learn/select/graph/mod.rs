//! Chooses a sparse graph: the best on a path of L1 penalties, by one of two judges.

mod ebic;
mod folds;
mod path;
mod support;

pub(in crate::learn) use ebic::ebic_cost;
pub(crate) use folds::Folds;

use crate::learn::plan::{GraphPlan, Judge};
use crate::learn::{Data, Problem, Settings};
use crate::{Error, Machine, Message, Observer, Progress, Result, Setting, Table, message};
use path::LassoPath;
use std::borrow::Cow;

/// The chosen graph, at temperature 1 with the weights that pseudolikelihood gives it, and
/// a warning if the time was short.
pub(in crate::learn) fn choose(
    problem: &Problem,
    data: &Data,
    settings: &Settings,
    plan: GraphPlan,
    observer: &dyn Observer,
) -> Result<(Machine, Option<Message>)> {
    check_counted(data.table)?;
    let watcher =
        |_| observer.observe(Progress { stage: "choosing edges", fraction: 0.0, figure: None });
    let mut path = LassoPath::new(problem, data, plan, &watcher)?;
    let strongest = path.strongest_l1()?;
    let mut is_late = false;
    let best = match plan.judge {
        Judge::CrossValidation { folds: count } => {
            let (table, settings) = (
                Cow::Borrowed(data.table),
                Settings { block: problem.block(), ..settings.clone() },
            );
            let time = plan.time.map(|time| time / (count as u32 + 1));
            let folds =
                Folds { table, settings, plan: GraphPlan { time, ..plan }, count, strongest };
            let length;
            (length, is_late) = folds.best_length(observer)?;
            path.follow(strongest, length, |_| Ok(None))?.0
        }
        Judge::Ebic { gamma } => ebic::best(&mut path, data.table, strongest, gamma)?,
    };
    let warning = (is_late || path.is_late())
        .then(|| message!["the search for edges was cut short; give a longer ", Setting::Time]);
    Ok((support::on_own_graph(&best.machine, true)?, warning))
}

/// Refuses an exact distribution.
pub(in crate::learn) fn check_counted(table: &Table) -> Result<()> {
    if table.is_distribution() {
        return Err(Error::invalid(message![
            Setting::Sparse,
            " weighs edges against the number of rows; give weights that are counts"
        ]));
    }
    Ok(())
}
