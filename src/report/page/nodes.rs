//! The charts of the node measures and of their stability.

use super::Z_95;
use super::axes::{Axes, CHART, Scale};
use super::canvas::{
    FONT, FULL, Figure, GREY, INK, NEGATIVE, POSITIVE, SOFT, ems, extent, label, line, polyline,
    rectangle, signed, stroke, text_at,
};
use super::colours::Colours;
use crate::evaluate::{Measure, NodeMeasures, Stability};
use crate::formats::Markup;
use crate::report::nodes::strongest_nodes;
use crate::report::words::{counted, grouped};
use itertools::Itertools;

const MOST_ROWS: usize = 120;
const ROW: f64 = 18.0;
/// The space between two panels.
const GAP: f64 = 36.0;
const CURVES: [&str; 3] = [POSITIVE, NEGATIVE, "#2a8a6a"];

fn interval(measure: &Measure, unit: usize) -> [f64; 2] {
    let error = Some(measure.errors[unit]).filter(|error| error.is_finite());
    [-Z_95, Z_95].map(|z| measure.values[unit] + z * error.unwrap_or(0.0))
}

pub fn draw(html: &mut Markup, measures: &NodeMeasures, colours: &Colours) {
    let (units, shown) = (&measures.units, strongest_nodes(measures, MOST_ROWS));
    let labels = shown.iter().map(|&unit| label(&units[unit])).collect_vec();
    let left = 34.0 + FONT * extent(labels.iter().map(|label| ems(label)))[1];
    let (panels, bottom) = (measures.named().collect_vec(), 4.0 + ROW * shown.len() as f64);
    let (pitch, middle) = ((FULL - left) / panels.len() as f64, |row| 4.0 + ROW * (row + 0.5));
    Figure::new("Node measures", [FULL, bottom + 46.0], &caption(measures)).draw(html, |svg| {
        for ((row, &unit), label) in shown.iter().enumerate().zip(&labels) {
            let y = middle(row as f64);
            if row % 2 == 0 {
                rectangle(svg, [0.0, y - ROW / 2.0], [FULL, ROW]).set("fill", "#f6f8fa").end();
            }
            text_at(svg, [left - 28.0, y], "end").text(label);
            if let Some(colour) = colours.of(&units[unit]) {
                let swatch = rectangle(svg, [left - 22.0, y - 6.0], [12.0; 2]);
                swatch.set("rx", 3).set("fill", colour).end();
            }
        }
        for (place, (name, measure)) in panels.iter().enumerate() {
            let start = left + pitch * place as f64;
            // Intervals are clipped, so that one very wide one does not flatten the others.
            let limit = 2.0 * extent(measure.values.iter().map(|value| value.abs()))[1];
            let ends = shown.iter().flat_map(|&unit| interval(measure, unit));
            let range = extent(ends.map(|end| end.clamp(-limit, limit)).chain([0.0]));
            let scale = Scale::new(range, [start, start + pitch - GAP]);
            scale.draw_below(svg, [4.0, bottom], &name.replace('_', " "));
            line(svg, [scale.at(0.0), 4.0], [scale.at(0.0), bottom], GREY).end();
            for (row, &unit) in shown.iter().enumerate() {
                let (value, y) = (measure.values[unit], middle(row as f64));
                if value.is_finite() {
                    let [low, high] = interval(measure, unit).map(|end| [scale.at(end), y]);
                    line(svg, low, high, SOFT).set("stroke-width", 1.6).end();
                    let dot =
                        svg.tag("circle").at([("cx", scale.at(value)), ("cy", y), ("r", 3.6)]);
                    dot.with(|svg| svg.tag("title").text(signed(value, 3)));
                }
            }
        }
    });
    measures.stability.iter().for_each(|stability| draw_stability(html, stability));
}

fn caption(measures: &NodeMeasures) -> String {
    let all = grouped(measures.units.len() as f64);
    let some = format!("These are the {MOST_ROWS} strongest of {all} units.");
    let rows = match measures.training_rows {
        true => "It is of the rows that the machine learned from, which flatter it.",
        false => "It is of rows that the machine did not learn from.",
    };
    let predictability = format!(
        "Predictability is R² given the other units or, for a binary or unordered unit, the share \
         of the commonest state’s mistakes that they avoid. {rows}"
    );
    let has_errors = |(_, own): (_, &Measure)| own.errors.iter().any(|error| error.is_finite());
    let sentences = [
        Some(
            "Strength is the sum of the sizes of a unit’s standardised couplings, and expected \
             influence the sum of those that have a sign.",
        ),
        measures.predictability.is_some().then_some(&*predictability),
        measures.named().any(has_errors).then_some("Bars are 95% intervals."),
        (measures.units.len() > MOST_ROWS).then_some(&*some),
    ];
    sentences.into_iter().flatten().join(" ")
}

fn draw_stability(html: &mut Markup, stability: &Stability) {
    let Stability { dropped, subsets, curves } = stability;
    let lowest = curves.iter().flat_map(|curve| curve.low.iter().copied()).fold(0.3, f64::min);
    // The foot of the chart is kept for the key.
    let axes = Axes::new([0.0, 80.0], [lowest - 0.25 * (1.0 - lowest), 1.0]);
    let caption = format!(
        "How the measures in subsets of the rows correlate with those in all rows: the mean of {} \
         of each size, and dashed what 95% of them reach.",
        counted(*subsets, "subset"),
    );
    Figure::new("Stability", CHART, &caption).draw(html, |svg| {
        axes.draw(svg, "rows dropped, %", "correlation");
        let level = [f64::MIN, f64::MAX].map(|x| axes.at(x, Stability::CORRELATION));
        stroke(svg, polyline(level), INK, 0.8).end();
        let path = |values: &[f64]| {
            polyline(dropped.iter().zip(values).map(|(share, &r)| axes.at(100.0 * share, r)))
        };
        let [left, foot] = axes.at(f64::MIN, f64::MIN);
        for (place, (curve, colour)) in curves.iter().zip(CURVES).enumerate() {
            let y = foot - 18.0 * (curves.len() - place) as f64 + 4.0;
            let sample = polyline([[left + 12.0, y], [left + 32.0, y]]);
            stroke(svg, path(&curve.mean) + &sample, colour, 2.4).end();
            stroke(svg, path(&curve.low), colour, 1.2).set("stroke-dasharray", "4 4").end();
            let name = curve.measure.replace('_', " ");
            let key = text_at(svg, [left + 40.0, y], "start");
            key.text(format_args!("{name}: CS {:.2}", curve.coefficient));
        }
    });
    html.tag("p").set("class", "half").text(format_args!(
        "The correlation-stability coefficient (CS) is the largest share of the rows that can be \
         dropped while 95% of the subsets keep a correlation of {}; at most 75% are dropped. The \
         order of the units should not be interpreted below a CS of 0.25, and is firm from 0.5. \
         Each subset gets a quick dense fit by pseudolikelihood; predictability is that of this \
         machine in the subset.",
        Stability::CORRELATION
    ));
}
