//! The charts of the checks of fit, and the learning curve.

use super::Z_95;
use super::axes::{Axes, CHART};
use super::canvas::{
    Figure, GREY, INK, NEGATIVE, POSITIVE, Point, dots, extent, polyline, rectangle, stroke,
    text_at,
};
use crate::evaluate::{Activity, Checks, Comparison, Statistic, Verdict};
use crate::formats::Markup;
use crate::machine::{Kind, Unit};
use crate::report::checks::{comparisons, misfit, outcome};
use crate::report::words::{grouped, rounded};
use itertools::Itertools;

/// More error bars than this would hide the points.
const MOST_BARS: usize = 150;
const MOST_CURVE_POINTS: usize = 1000;

fn judged<'a>(title: &'a str, verdict: &Verdict, caption: &'a str) -> Figure<'a> {
    let badge = Some((if verdict.passes { "passes" } else { "fails" }, outcome(verdict)));
    Figure { badge, ..Figure::new(title, CHART, caption) }
}

pub fn draw_checks(html: &mut Markup, checks: &Checks, units: &[Unit]) {
    let kinds = || units.iter().filter(|unit| !unit.hidden).map(Unit::kind);
    let are_binary = kinds().all(|kind| kind == Kind::Binary);
    let numbers = "numbers in standard deviations";
    let (means, values) = match (kinds().any(Kind::is_numeric), kinds().all(Kind::is_numeric)) {
        (_, true) => (format!("Means of {numbers}"), numbers.into()),
        (true, _) => (
            format!("Shares of states, and means of {numbers}"),
            format!("0/1 indicators, and {numbers}"),
        ),
        _ if are_binary => ("How often each unit is on".into(), "0/1 indicators".into()),
        _ => ("How often each state occurs".into(), String::from("0/1 indicators")),
    };
    for (name, comparison) in comparisons(checks) {
        let (title, meaning) = match name {
            "means" => ("Means", means.clone()),
            "covariances" => ("Covariances", format!("Covariances of {values}")),
            _ => ("Triplets", format!("Third central moments of {values}")),
        };
        scatter(html, title, &meaning, comparison);
    }
    if let Some(active) = &checks.active {
        let counted =
            if are_binary { "units that are on" } else { "units away from their commonest state" };
        activity(html, active, counted);
    }
}

fn scatter(html: &mut Markup, title: &str, meaning: &str, comparison: &Comparison) {
    let Comparison { statistics, count, subset, within_noise, correlation, verdict } = comparison;
    let barred = *count <= MOST_BARS;
    let margin = |s: &Statistic| if barred { Z_95 * s.noise } else { 0.0 };
    let range =
        extent(statistics.iter().flat_map(|s| [s.data - margin(s), s.data + margin(s), s.machine]));
    let axes = Axes::new(range, range);
    let caption = format!(
        "{meaning}. Of {1}{2}, {0:.0}% (blue) are within their 95% intervals{3}; {4}.",
        100.0 * within_noise,
        grouped(*count as f64),
        if *subset { " drawn at random" } else { "" },
        if barred { " (bars)" } else { "" },
        misfit(verdict),
    );
    judged(title, verdict, &caption).draw(html, |svg| {
        axes.draw(svg, "data", "machine");
        let ends = [f64::MIN, f64::MAX].map(|end| axes.at(end, end));
        stroke(svg, polyline(ends), GREY, 1.0).end();
        for (within, colour) in [(true, POSITIVE), (false, NEGATIVE)] {
            let own = || statistics.iter().filter(|s| s.is_within_noise() == within);
            let bar = |s: &Statistic| {
                polyline([-1.0, 1.0].map(|side| axes.at(s.data + side * margin(s), s.machine)))
            };
            if barred {
                stroke(svg, own().map(bar).join(""), colour, 1.2).set("opacity", 0.35).end();
            }
            let size = match *count {
                _ if barred => 7.0,
                0..=2000 => 4.5,
                _ => 3.0,
            };
            let points = dots(own().map(|s| axes.at(s.data, s.machine)));
            stroke(svg, points, colour, size).set("opacity", 0.8).end();
        }
        if let Some(r) = correlation {
            let corner = [ends[0][0] + 12.0, ends[1][1] + 14.0];
            text_at(svg, corner, "start").set("font-size", 15).text(format_args!("r = {r:.3}"));
        }
    });
}

fn activity(html: &mut Markup, active: &Activity, counted: &str) {
    let Activity { shares, independent, verdict, .. } = active;
    let seen = shares.iter().flat_map(|share| [share.data, share.machine]);
    let [least, most] = extent(seen.filter(|&share| share > 0.0));
    // Rare counts are where machines fail, and only logarithms show them.
    let [rarest, _] = extent(shares.iter().map(|share| share.data).filter(|&share| share > 0.0));
    let logarithmic = rarest < most / 300.0;
    let height = |share: f64| if logarithmic { share.max(1e-300).log10() } else { share };
    let bar_tops = shares.iter().map(|s| s.data + Z_95 * s.noise);
    let highest = extent(bar_tops.chain(independent.iter().copied()))[1].max(most);
    let floor = if logarithmic { height(least) } else { 0.0 };
    let first = shares.iter().position(|share| share.data + share.machine > 0.0).unwrap_or(0);
    // The top of the chart is kept for the key.
    let ceiling = floor + 1.14 * (height(highest) - floor);
    let mut axes = Axes::new([first as f64, (shares.len() - 1) as f64], [floor, ceiling]);
    (axes.x.finest, axes.y.finest, axes.y.exponents) = (1.0, logarithmic.into(), logarithmic);
    let at = |count: usize, share: f64| axes.at(count as f64, height(share));
    let curve = |values: Vec<f64>| {
        let points =
            values.into_iter().enumerate().skip(first).filter(|&(_, share)| height(share) >= floor);
        polyline(points.map(|(count, share)| at(count, share)))
    };
    let [machine, data] = [active.machine_mean, active.data_mean].map(|mean| rounded(mean, 3));
    let caption = format!(
        "The mean is {machine} in the machine and {data} in the data. Bars are 95% intervals for \
         the difference; {}.",
        misfit(verdict)
    );
    judged("Active units", verdict, &caption).draw(html, |svg| {
        axes.draw(svg, counted, "share of rows");
        let rows = || {
            shares.iter().enumerate().skip(first).filter(|(_, share)| height(share.data) >= floor)
        };
        let bar = |(count, s): (usize, &Statistic)| {
            polyline([-Z_95, Z_95].map(|z| at(count, (s.data + z * s.noise).max(0.0))))
        };
        let key = |place: f64| -> Point { [CHART[0] - 330.0 + place, 22.0] };
        let sample = |place: f64| polyline([key(place), key(place + 20.0)]);
        rectangle(svg, [key(-10.0)[0], 12.0], [326.0, 20.0]).set("fill", "#fff").end();
        let dashed = curve(independent.clone()) + &sample(160.0);
        stroke(svg, dashed, GREY, 2.0).set("stroke-dasharray", "5 5").end();
        let solid = curve(shares.iter().map(|share| share.machine).collect()) + &sample(60.0);
        stroke(svg, solid, POSITIVE, 2.5).end();
        stroke(svg, rows().map(bar).join(""), INK, 1.0).set("opacity", 0.5).end();
        let points = rows().map(|(count, share)| at(count, share.data)).chain([key(2.0)]);
        stroke(svg, dots(points), INK, if shares.len() - first > 60 { 4.0 } else { 6.5 }).end();
        for (place, name) in [(12.0, "data"), (86.0, "machine"), (186.0, "independent units")] {
            text_at(svg, key(place), "start").text(name);
        }
    });
}

/// The weight of each number of units that are on.
pub fn draw_population(html: &mut Markup, weights: &[f64]) {
    let mut axes = Axes::new([0.0, (weights.len() - 1) as f64], extent(weights.iter().copied()));
    axes.x.finest = 1.0;
    let caption = "What each number of units that are on adds to a state’s log probability. It holds \
                   what all couplings have in common. A fit says little of numbers that its data lacks.";
    Figure::new("Population weights", CHART, caption).draw(html, |svg| {
        axes.draw(svg, "units that are on", "weight");
        let places = weights.iter().enumerate().map(|(count, &own)| axes.at(count as f64, own));
        stroke(svg, polyline(places), POSITIVE, 2.2).end();
    });
}

/// `figure` names what the curve shows.
pub fn draw_curve(html: &mut Markup, curve: &[(usize, f64)], figure: &str) {
    let stride = curve.len().div_ceil(MOST_CURVE_POINTS);
    let points =
        curve.iter().step_by(stride).chain(curve.last()).filter(|point| point.1.is_finite());
    let points = points.map(|&(step, value)| [step as f64, value]).collect_vec();
    let [steps, values] = [0, 1].map(|axis| extent(points.iter().map(|point| point[axis])));
    let logarithmic = values[0] > 0.0 && values[1] > 300.0 * values[0];
    let height = |value: f64| if logarithmic { value.log10() } else { value };
    let mut axes = Axes::new(steps, values.map(height));
    (axes.x.finest, axes.y.finest, axes.y.exponents) = (1.0, logarithmic.into(), logarithmic);
    let (last_step, last) = curve[curve.len() - 1];
    let caption =
        format!("It ended at {}, at step {}.", rounded(last, 5), grouped(last_step as f64));
    Figure::new("Learning curve", CHART, &caption).draw(html, |svg| {
        axes.draw(svg, "step", figure);
        let places = || points.iter().map(|&[step, value]| axes.at(step, height(value)));
        stroke(svg, polyline(places()), POSITIVE, 2.2).end();
        if points.len() <= 40 {
            stroke(svg, dots(places()), POSITIVE, 6.5).end();
        }
    });
}
