//! `heatbath equilibrium`.

use super::activity::Activity;
use super::compute::{Compute, timed};
use super::problem::Problem;
use super::report::{Product, Report};
use super::{Front, output, states, values};
use crate::{Result, dynamics, formats};
use serde_json::json;
use std::path::PathBuf;

const STATES_SHOWN: usize = 16;

#[derive(clap::Args)]
pub(super) struct Options {
    /// A small machine
    model: PathBuf,
    /// Write every state's three probabilities as CSV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Independent runs; the long run is as long as all of them
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = values::whole::<usize>)]
    runs: usize,
    /// List the hidden units' states too, and do not sum them out
    #[arg(long)]
    with_hidden: bool,
    #[command(flatten)]
    activity: Activity,
    #[command(flatten)]
    problem: Problem,
    #[command(flatten)]
    compute: Compute,
}

impl Options {
    pub fn run(self, front: &dyn Front) -> Result<Report> {
        let output = self.output.as_deref();
        output::check_csv(output, &[&self.model])?;
        let machine = self.problem.read(front, &self.model)?.machine;
        let settings = self.activity.settings(&machine, self.compute.seed)?;
        let compare =
            || dynamics::equilibrium(&machine, &settings, self.runs, self.with_hidden, front);
        let (found, seconds) = timed(front, compare)?;

        let (restarts, long_run) = (&found.restarts, &found.long_run);
        let mut report = Report::new(json!({
            "states": found.exact.len(),
            "restarts_distance": restarts.distance,
            "long_run_distance": long_run.distance,
            "seconds": seconds,
        }));
        let words = |index: usize| states::words(&machine, &found.units, found.states.row(index));
        let mut likeliest: Vec<usize> = (0..found.exact.len()).collect();
        likeliest.sort_by(|&a, &b| found.exact[b].total_cmp(&found.exact[a]));
        report.line(
            &states::names(&machine, &found.units).collect::<Vec<_>>().join(" "),
            "exact   restarts         long run",
        );
        for &index in likeliest.iter().take(STATES_SHOWN) {
            let [many, one] = [restarts, long_run].map(|estimate| {
                format!("{:.4} ± {:.4}", estimate.shares[index], estimate.errors[index])
            });
            report.line(
                &words(index).collect::<Vec<_>>().join(" "),
                format!("{:.4}  {many}  {one}", found.exact[index]),
            );
        }
        report.line(
            "distance",
            format!("{:8}{:<17.4}{:.4}", "", restarts.distance, long_run.distance),
        );
        let columns = [
            ("exact", &found.exact),
            ("restarts", &restarts.shares),
            ("restarts_error", &restarts.errors),
            ("long_run", &long_run.shares),
            ("long_run_error", &long_run.errors),
        ];
        report.write(output, |path| {
            let header =
                states::names(&machine, &found.units).chain(columns.map(|(name, _)| name.into()));
            let record = |index: usize| {
                words(index)
                    .chain(columns.map(|(_, values)| format!("{:?}", values[index])))
                    .collect()
            };
            formats::write_records(path, header.collect(), (0..found.exact.len()).map(record))
        })?;
        let figures =
            (0..found.exact.len()).flat_map(|index| columns.map(|(_, values)| values[index]));
        let header = columns.map(|(name, _)| name.into()).into();
        report.attach("probabilities", Product::Numbers(header, figures.collect()));
        report
            .attach("listed", Product::States(states::units(&machine, &found.units), found.states));
        Ok(report)
    }
}
