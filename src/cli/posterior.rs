//! `heatbath posterior`.

use super::Front;
use super::options::{Columns, Compute, check_csv_output};
use super::report::{Product, Report, counted};
use super::shape::Shape;
use crate::learn::{self, Belief};
use crate::{Result, formats};
use serde_json::json;
use std::path::PathBuf;

const WEIGHTS_SHOWN: usize = 60;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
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
    #[arg(short = 'n', long, value_name = "N", default_value_t = 4000)]
    count: usize,
    #[command(flatten)]
    shape: Shape,
    #[command(flatten)]
    columns: Columns,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        self.compute.check_on_cpu("posterior")?;
        self.output.iter().try_for_each(|output| check_csv_output(output, &[&self.data]))?;
        let settings =
            learn::Settings { seed: self.compute.seed, ..self.shape.settings(front, None)? };
        let table = self.columns.read_to_learn(front, &self.data, settings.from.as_ref())?.table;
        let (posterior, seconds) = self
            .compute
            .timed(front, || learn::posterior(&table, &settings, self.prior, self.count, front))?;

        let names = |belief: &Belief| {
            belief
                .units
                .iter()
                .map(|&unit| posterior.machine.units()[unit as usize].name.as_str())
                .collect::<Vec<_>>()
        };
        let as_json = |belief: &Belief| json!({"units": names(belief), "mean": belief.mean, "spread": belief.spread, "interval": belief.interval, "effective": belief.effective});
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
                format!("--json gives all {}", counted(posterior.beliefs.len(), "weight")),
            );
        }
        let header: Vec<String> =
            posterior.beliefs.iter().map(|belief| names(belief).join("*")).collect();
        let values: Vec<f64> = (0..self.count)
            .flat_map(|draw| posterior.beliefs.iter().map(move |belief| belief.draws[draw]))
            .collect();
        if let Some(output) = &self.output {
            formats::write_numbers(output, &header, &values)?;
            report.line("wrote", output.display());
        }
        report.attach("draws", Product::Numbers(header, values));
        if !posterior.converged {
            report.warn(
                "the chains mixed slowly, so the intervals may be off; take more draws with -n",
            );
        }
        Ok(report)
    }
}
