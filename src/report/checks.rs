//! The checks of fit in words.

use super::summary::Line;
use super::words::{needs_time, on_rows, rounded, with_error};
use crate::Message;
use crate::evaluate::{Checks, Comparison, Estimate, Verdict};

/// The families of statistics that were checked, with their names.
pub(super) fn comparisons(checks: &Checks) -> impl Iterator<Item = (&'static str, &Comparison)> {
    let all = [
        ("means", &checks.means),
        ("covariances", &checks.covariances),
        ("triplets", &checks.triplets),
    ];
    all.into_iter().filter_map(|(name, comparison)| Some((name, comparison.as_ref()?)))
}

pub(super) fn outcome(verdict: &Verdict) -> &'static str {
    if verdict.passes { "within noise" } else { "beyond noise" }
}

pub(super) fn misfit(verdict: &Verdict) -> String {
    match verdict.p_value {
        p if p < 0.001 => format!("misfit {:.2}, p < 0.001", verdict.misfit),
        p if p > 0.99 => format!("misfit {:.2}, p > 0.99", verdict.misfit),
        p => format!("misfit {:.2}, p = {}", verdict.misfit, rounded(p, 2)),
    }
}

/// An estimate; `side` says on which side of a bound the truth lies.
pub(super) fn figure(estimate: &Estimate, side: &str) -> String {
    let value = match estimate.error {
        0.0 => format!("{:.4}", estimate.value),
        error => with_error(estimate.value, error),
    };
    if estimate.bound { format!("{side} {value}") } else { value }
}

/// The checks of fit, in the form of the [summary](super::summary()).
pub fn check_summary(checks: &Checks) -> Vec<Line> {
    let mut lines = vec![("samples", format!("{} fresh ones", checks.samples))];
    let allowance = "neighbouring rows depend on each other, and each check allows for that";
    lines.extend(checks.time_series.then(|| ("time series", allowance.into())));
    for (name, Comparison { verdict, count, subset, within_noise, correlation, .. }) in
        comparisons(checks)
    {
        let (drawn, share) = (if *subset { " drawn" } else { "" }, 100.0 * within_noise);
        let correlation = correlation.map(|r| format!(", r = {r:.3}")).unwrap_or_default();
        let detail = format!("{share:.0}% of {count}{drawn} in their 95% intervals{correlation}");
        lines.push((name, format!("{} ({}): {detail}", outcome(verdict), misfit(verdict))));
    }
    lines.extend(checks.active.iter().map(|active| {
        let [machine, data] = [active.machine_mean, active.data_mean].map(|mean| rounded(mean, 4));
        let (outcome, misfit) = (outcome(&active.verdict), misfit(&active.verdict));
        let means = format!("{machine} a sample, and {data} a row of the data");
        ("active units", format!("{outcome} ({misfit}): {means}"))
    }));
    let (likelihood, entropy) =
        (figure(&checks.log_likelihood, "at least"), figure(&checks.entropy, "at most"));
    for (label, own, rows, independent) in [
        (
            "log-likelihood",
            likelihood,
            on_rows(checks.training_rows),
            checks.independent_log_likelihood,
        ),
        ("entropy", entropy, "", checks.independent_entropy),
    ] {
        let text = format!("{own} nats per row{rows}; independent units have {independent:.4}");
        lines.push((label, text));
    }
    lines
}

/// What puts the checks themselves in doubt.
pub fn check_warnings(checks: &Checks) -> Vec<Message> {
    let doubt = "the chains did not mix, or log Z did not converge, so the checks may blame the \
                 machine for the estimates' faults";
    Vec::from_iter((!checks.converged).then(|| needs_time(doubt)))
}
