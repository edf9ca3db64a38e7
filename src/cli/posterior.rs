//! `heatbath posterior`.

use super::columns::Counted;
use super::compute::{Compute, timed};
use super::report::{Product, Report, counted};
use super::shape::Shape;
use super::{Front, output, values};
use crate::learn::{self, Belief};
use crate::{Result, formats};
use serde_json::json;
use std::path::PathBuf;

const WEIGHTS_SHOWN: usize = 60;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A table of up to 20 columns
    data: PathBuf,
    /// Write the draws as CSV, with a column for each weight
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The standard deviation of each weight's normal prior
    #[arg(long, value_name = "SPREAD", default_value_t = 1.0)]
    prior: f64,
    /// How many draws
    #[arg(short = 'n', long, value_name = "N", default_value_t = 4000, value_parser = values::whole::<usize>)]
    count: usize,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    columns: Counted,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.data])?;
        let settings =
            learn::Settings { seed: self.compute.seed, ..self.shape.settings(front, None)? };
        let table = self.columns.read_to_learn(front, &self.data, settings.from.as_ref())?.table;
        let (posterior, seconds) =
            timed(front, || learn::posterior(&table, &settings, self.prior, self.count, front))?;

        let names = |belief: &Belief| {
            belief
                .units
                .iter()
                .map(|&unit| posterior.machine.units()[unit as usize].name.as_str())
                .collect::<Vec<_>>()
        };
        let as_json = |belief: &Belief| {
            json!({
                "units": names(belief),
                "mean": belief.mean,
                "spread": belief.spread,
                "interval": belief.interval,
                "effective": belief.effective,
            })
        };
        let mut report = Report::new(json!({
            "weights": posterior.beliefs.iter().map(as_json).collect::<Vec<_>>(),
            "converged": posterior.converged,
            "seconds": seconds,
        }));
        report.line("weight", "   mean  spread      95% interval");
        for belief in posterior.beliefs.iter().take(WEIGHTS_SHOWN) {
            let Belief { mean, spread, interval: [low, high], .. } = belief;
            report.line(
                &names(belief).join(" – "),
                format!("{mean:7.3} {spread:7.3}  {low:6.3} to {high:6.3}"),
            );
        }
        if posterior.beliefs.len() > WEIGHTS_SHOWN {
            report.line(
                "…",
                format!("--json has all {}", counted(posterior.beliefs.len(), "weight")),
            );
        }
        let header: Vec<String> =
            posterior.beliefs.iter().map(|belief| names(belief).join("*")).collect();
        let values: Vec<f64> = (0..self.count)
            .flat_map(|draw| posterior.beliefs.iter().map(move |belief| belief.draws[draw]))
            .collect();
        report.write(output, |path| formats::write_numbers(path, &header, &values))?;
        report.attach("draws", Product::Numbers(header, values));
        if !posterior.converged {
            report.warn(
                "the chains mixed slowly, so the intervals may be off; take more draws with -n",
            );
        }
        Ok(report)
    }
}
