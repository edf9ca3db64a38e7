//! What `fit` tells of its result.

use crate::Result;
use crate::cli::report::{Report, counted, number, with_error};
use crate::formats::{self, Reading};
use crate::learn::{Fit, Penalty};
use serde_json::json;
use std::path::Path;

pub(super) fn write_curve(path: &Path, fit: &Fit, entropy: Option<f64>) -> Result<()> {
    let record = |&(step, loss): &(usize, f64)| {
        vec![
            step.to_string(),
            format!("{loss:?}"),
            entropy.map_or(String::new(), |entropy| format!("{:?}", loss - entropy)),
        ]
    };
    formats::write_records(
        path,
        ["step", "loss", "kl"].map(String::from).into(),
        fit.curve.iter().map(record),
    )
}

pub(super) fn report(reading: &Reading, fit: &Fit, entropy: Option<f64>, seconds: f64) -> Report {
    let rows = reading.table.rows().len();
    let mut report = Report::new(json!({
        "method": fit.method,
        "rows": rows,
        "units": fit.machine.units().len(),
        "hidden": fit.machine.graph().hidden().len(),
        "converged": fit.converged,
        "l2": fit.l2,
        "penalty": fit.penalty.to_string(),
        "couplings": fit.machine.couplings().iter().filter(|&&weight| weight != 0.0).count(),
        "errors": fit.machine.origin.notes().get("errors"),
        "steps": fit.steps,
        "seconds": seconds,
    }));
    report.reading(reading);
    report.line("machine", crate::report::shape(fit.machine.graph()));
    let verdict = if fit.converged { "converged" } else { "not known to have converged" };
    report.line("method", format!("{}, {}: {verdict}", fit.method, counted(fit.steps, "step")));
    report.line("penalty", penalty(fit));
    errors(fit, &reading.table).into_iter().for_each(|errors| report.line("errors", errors));
    if let Some(correlation) = fit.correlation {
        report.field("correlation", correlation);
        report.line(
            "fresh samples",
            format!("two-site correlations follow the data's with Pearson {correlation:.3}, less their own noise"),
        );
    }
    if let Some(log_likelihood) = fit.log_likelihood {
        report.field("log_likelihood", log_likelihood);
        report.line("log-likelihood", format!("{} nats per row", with_error(log_likelihood, 0.0)));
    }
    if let Some((log_likelihood, entropy)) = fit.log_likelihood.zip(entropy) {
        report.field("kl", -log_likelihood - entropy);
        report.line(
            "KL divergence",
            format!("{:.6} from the rows' own distribution", (-log_likelihood - entropy).max(0.0)),
        );
    }
    if let Some(held_out) = fit.held_out {
        report.field("held_out", held_out.log_likelihood);
        report.field("held_out_error", held_out.error);
        report.line(
            "held out",
            format!("{} nats per row", with_error(held_out.log_likelihood, held_out.error)),
        );
    }
    fit.warnings.iter().for_each(|warning| report.warn(warning));
    report
}

fn penalty(fit: &Fit) -> String {
    let how = match fit.penalty {
        Penalty::Given => "",
        Penalty::Evidence => ", chosen by the evidence",
        Penalty::HeldOut => ", chosen on held-out rows",
        Penalty::Rule => ", the default for such a fit",
    };
    let l1 = fit.machine.origin.notes().get("l1").map_or(String::new(), |l1| format!("l1 {l1}, "));
    format!("{l1}l2 {}{how}", number(fit.l2))
}

fn errors(fit: &Fit, table: &crate::Table) -> Option<String> {
    let notes = fit.machine.origin.notes();
    let source = match notes.get("bootstrap") {
        Some(refits) => format!("from {refits} bootstrap refits"),
        None => notes.get("errors").map(|_| "from the curvature")?.into(),
    };
    Some(match notes.get("block") {
        Some(block) => format!("{source}, in blocks of {block} rows"),
        None if table.neighbours_are_alike() => format!(
            "{source}, for independent rows; neighbouring rows are alike, so add --block if they are a time series"
        ),
        None => source,
    })
}
