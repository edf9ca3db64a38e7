//! The report: one page with no script, which loads nothing.

mod arcs;
mod axes;
mod canvas;
mod couplings;
mod fit;
mod forest;
mod heatmap;
mod images;
mod layout;
mod network;
mod raster;

use super::Options;
use super::checks::{check_warnings, figure};
use super::constraints::{constraint_lines, counted_constraints, integer_lines};
use super::method::method;
use super::summary::shape;
use super::words::{counted, grouped};
use crate::evaluate::{self, Checks, LEVEL};
use crate::formats::Markup;
use crate::machine::{Alphabet, Network};
use crate::{Machine, Message, Observer, Result, States, sample};
use itertools::Itertools;

/// Standard errors on each side of a 95% interval.
const Z_95: f64 = 1.96;
/// A picture needs no perfect mixing, and should not keep its reader waiting.
const SAMPLING_EFFORT: f64 = 0.05;

const CONSTRAINTS_SHOWN: usize = 50;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
"#;

/// The report as HTML, with the checks of fit if they are given. An image model's samples come
/// from the checks, or else are drawn here.
pub fn page(
    machine: &Machine,
    checks: Option<&Checks>,
    options: &Options,
    observer: &dyn Observer,
) -> Result<String> {
    let (stated, machine) = (machine, &*machine.with_plain_terms());
    let (graph, origin) = (machine.graph(), &machine.origin);
    let contacts = Alphabet::of(machine.units()).and_then(|_| evaluate::contacts(machine).ok());
    let pairs =
        if contacts.is_some() { Network::default() } else { Network::of(machine, options.coding) };
    let image = images::shape(machine);
    let unsampled = image.filter(|_| checks.is_none());
    let drawn =
        unsampled.map(|shape| draw_images(machine, shape, options.seed, observer)).transpose()?;
    let samples = checks
        .map(|checks| (&checks.states, checks.converged))
        .or(drawn.as_ref().map(|(states, mixed)| (states, *mixed)));
    let title = if options.title.is_empty() { "Boltzmann machine" } else { &options.title };

    let mut html = Markup::default();
    html.literal(HEAD);
    html.tag("title").text(title);
    html.tag("style").with(|css| css.literal(include_str!("style.css")));
    html.tag("main").with(|html| {
        html.tag("h1").text(title);
        let clauses = Some(graph.clauses().len()).filter(|&count| count > 0);
        let clauses = clauses.map(|count| counted(count, "long clause"));
        let parts = [Some(shape(graph)), clauses, counted_constraints(stated)];
        let lead = format!("Boltzmann machine: {}", parts.into_iter().flatten().join(", "));
        html.tag("p").set("class", "lead").text(lead);
        headline(html, &pairs, checks);
        let spelled = |warning: Message| match options.spell {
            Some(spell) => warning.spelled(spell),
            None => warning.to_string(),
        };
        let of_checks = checks.into_iter().flat_map(check_warnings).map(spelled);
        for warning in origin.training.warnings.iter().cloned().chain(of_checks) {
            html.tag("p").set("class", "warning").text(format_args!("Warning: {warning}"));
        }
        if let Some((shape, (states, converged))) = image.zip(samples) {
            section(html, "Images", "", |html| {
                images::draw_filters(html, machine, shape);
                images::draw_samples(html, states, converged, shape);
            });
        }
        list(html, "Integer variables", integer_lines(stated, CONSTRAINTS_SHOWN));
        list(html, "Constraints", constraint_lines(stated, CONSTRAINTS_SHOWN));
        let with_network = origin.image.and(image).is_none();
        match &contacts {
            Some(contacts) => couplings::draw_contacts(html, contacts),
            None => couplings::draw(html, machine, &pairs, options.coding, with_network),
        }
        if let Some(checks) = checks {
            let are_binary =
                machine.units().iter().all(|unit| unit.hidden || !unit.is_categorical());
            section(html, "Checks of fit", &explanation(checks), |html| {
                fit::draw_checks(html, checks, are_binary)
            });
        }
        section(html, "Method", "", |html| {
            let class = if origin.curve.len() > 1 { "half" } else { "wide" };
            html.tag("p").set("class", class).text(method(machine, options.coding));
            if origin.curve.len() > 1 {
                let loss = origin.training.loss.map_or("loss".into(), |loss| loss.to_string());
                fit::draw_curve(html, &origin.curve, &loss);
            }
        });
    });
    html.literal("\n</html>\n");
    Ok(html.take())
}

fn draw_images(
    machine: &Machine,
    shape: [usize; 2],
    seed: u64,
    observer: &dyn Observer,
) -> Result<(States, bool)> {
    let count = images::tile_count(shape);
    let settings = sample::Settings { count, effort: SAMPLING_EFFORT, seed, ..Default::default() };
    let samples = sample::sample(machine, &settings, observer)?;
    if samples.states.is_empty() {
        return Err(crate::Error::Interrupted);
    }
    Ok((samples.states.columns(&machine.graph().visible()), samples.converged))
}

/// A heading, an introduction unless that is empty, and figures in two columns.
fn section(
    html: &mut Markup,
    heading: &str,
    introduction: &str,
    figures: impl FnOnce(&mut Markup),
) {
    html.tag("h2").text(heading);
    if !introduction.is_empty() {
        html.tag("p").set("class", "introduction").text(introduction);
    }
    html.tag("div").set("class", "figures").with(figures);
}

/// Lines under a heading, if there are any.
fn list(html: &mut Markup, heading: &str, lines: Vec<String>) {
    if !lines.is_empty() {
        html.tag("h2").text(heading);
        html.tag("ul").with(|html| lines.iter().for_each(|line| html.tag("li").text(line)));
    }
}

/// The few figures that a reader wants first.
fn headline(html: &mut Markup, pairs: &Network, checks: Option<&Checks>) {
    let mut tiles = Vec::new();
    if let Some(checks) = checks {
        let beside = |independent: f64| format!("independent units: {independent:.4}");
        let rows = if checks.rows.fract() == 0.0 { "Rows" } else { "Rows, by weight" };
        let samples = format!("against {} fresh samples", grouped(checks.samples as f64));
        let (likelihood, entropy) =
            (figure(&checks.log_likelihood, "≥"), figure(&checks.entropy, "≤"));
        let of_likelihood = match checks.training_rows {
            true => "Log-likelihood on the training rows, nats per row",
            false => "Log-likelihood, nats per row",
        };
        tiles.extend([
            (rows, grouped(checks.rows), samples),
            (of_likelihood, likelihood, beside(checks.independent_log_likelihood)),
            ("Entropy, nats", entropy, beside(checks.independent_entropy)),
        ]);
    }
    let links = || 0..pairs.links.len();
    if links().any(|link| pairs.error(link).is_some()) {
        let is_sure = |&link: &usize| {
            pairs.error(link).is_some_and(|error| pairs.weights[link].abs() > Z_95 * error)
        };
        let [sure, all] =
            [links().filter(is_sure).count(), links().len()].map(|count| grouped(count as f64));
        let remark = "by their 95% intervals, each alone";
        tiles.push(("Couplings apart from zero", format!("{sure} of {all}"), remark.into()));
    }
    if tiles.is_empty() {
        return;
    }
    html.tag("dl").with(|html| {
        for (name, value, remark) in tiles {
            html.tag("div").with(|html| {
                html.tag("dt").text(name);
                html.tag("dd").with(|html| {
                    html.text(value.replace('-', "−"));
                    html.tag("small").text(remark.replace('-', "−"));
                });
            });
        }
    });
}

fn explanation(checks: &Checks) -> String {
    format!(
        "{} fresh samples are set against the data, whose rows are taken as independent. The \
         misfit is the root mean square difference in standard errors: about 1 for the true \
         machine, and less for what a fit was made to match. A check is beyond noise where \
         p < {LEVEL}.",
        grouped(checks.samples as f64)
    )
}
