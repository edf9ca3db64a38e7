//! A small machine's weights, drawn from their posterior.

use super::{Architecture, Compute, Dataset, Host, Input, NumberTable, Outcome};
use super::{Summarise, Summary, output};
use crate::formats::TableOptions;
use crate::learn::{self, Belief, Posterior};
use crate::report::words::{counted, needs_time};
use crate::{Result, Setting, message};
use itertools::Itertools;
use serde_json::json;
use std::path::PathBuf;

const WEIGHTS_SHOWN: usize = 60;

/// Which [`posterior()`] to draw from.
#[derive(Clone, Debug, Default)]
pub struct PosteriorRequest {
    /// A table of up to 20 columns.
    pub data: Input<Dataset>,
    /// A CSV file for the draws.
    pub output: Option<PathBuf>,
    /// The standard deviation of each weight's normal prior; 1 by default.
    pub prior: Option<f64>,
    /// How many draws; 4,000 by default.
    pub count: Option<usize>,
    /// The machine whose weights are drawn.
    pub architecture: Architecture,
    /// How the data is read.
    pub table: TableOptions,
    /// The seed, time and threads.
    pub compute: Compute,
}

/// What [`posterior()`] drew.
#[derive(Clone, Debug)]
pub struct PosteriorResult {
    /// Each weight's mean, spread and interval.
    pub posterior: Posterior,
    /// The draws, with a column for each weight.
    pub draws: NumberTable,
}

/// Draws a small machine's weights from their posterior.
pub fn posterior(request: &PosteriorRequest, host: &dyn Host) -> Result<Outcome<PosteriorResult>> {
    let (prior, asked) = (request.prior.unwrap_or(1.0), request.count.unwrap_or(4000));
    request.compute.run(host, |call| {
        let (output, seed) = (request.output.as_deref(), call.draw_seed(request.compute.seed));
        output::check_csv(output, &[request.data.path()])?;
        let settings = learn::Settings { seed, ..request.architecture.settings()? };
        let data = request.data.read_to_learn(&request.table, settings.from.as_ref(), host)?.table;
        // The rest of a time limit is for summing up the draws, and writing them.
        let posterior = call.timed_part(0.8, |observer| {
            learn::posterior(&data, &settings, prior, asked, observer)
        })?;

        let beliefs = &posterior.beliefs;
        let count = beliefs.first().map_or(asked, |belief| belief.draws.len());
        call.count_made(count, asked, "draws");
        call.note_override(request.count.is_some());
        let draws = NumberTable {
            header: beliefs.iter().map(|belief| names(&posterior, belief).join("*")).collect(),
            values: (0..count)
                .flat_map(|at| beliefs.iter().map(move |one| one.draws[at]))
                .collect(),
        };
        call.write(output, |path| draws.write(path))?;
        if !posterior.converged {
            let doubt = format!(
                "the chains did not mix (R-hat {:.3}), so the intervals may be off",
                posterior.r_hat
            );
            call.fail_check(if !posterior.machine.graph().hidden().is_empty() {
                let cause = "; flipping or swapping hidden units changes no likelihood, so their \
                             weights have several modes. Fit the same data without them";
                (doubt + cause).into()
            } else if count < asked {
                needs_time(doubt)
            } else {
                message![doubt, "; take more draws with ", Setting::Count]
            });
        }
        Ok(PosteriorResult { posterior, draws })
    })
}

fn names(posterior: &Posterior, belief: &Belief) -> Vec<String> {
    let graph = posterior.machine.graph();
    let name = |&unit: &u32| match belief.state {
        Some(state) => graph.slot_name(graph.slots(unit as usize).start as u32 + u32::from(state)),
        None => graph.units()[unit as usize].name.clone(),
    };
    belief.units.iter().map(name).collect()
}

impl Summarise for PosteriorResult {
    fn summarise(&self, summary: &mut Summary) {
        let Posterior { beliefs, converged, r_hat, .. } = &self.posterior;
        let as_json = |belief: &Belief| {
            json!({
                "units": names(&self.posterior, belief),
                "mean": belief.mean,
                "spread": belief.spread,
                "interval": belief.interval,
                "effective": belief.effective,
            })
        };
        summary.field("weights", beliefs.iter().map(as_json).collect_vec());
        summary.extend(json!({"converged": converged, "r_hat": r_hat}));
        let verdict = if *converged { "converged" } else { "NOT converged" };
        summary.line("mixing", format!("{verdict}: R-hat {r_hat:.3}"));
        summary.line("weight", "   mean  spread      95% interval");
        for belief in beliefs.iter().take(WEIGHTS_SHOWN) {
            let Belief { mean, spread, interval: [low, high], .. } = belief;
            let text = format!("{mean:7.3} {spread:7.3}  {low:6.3} to {high:6.3}");
            summary.line(&names(&self.posterior, belief).join(" – "), text);
        }
        if beliefs.len() > WEIGHTS_SHOWN {
            summary
                .line("…", message![Setting::Json, " has all ", counted(beliefs.len(), "weight")]);
        }
    }
}
