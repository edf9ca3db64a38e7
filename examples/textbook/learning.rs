//! Learning curves, the ensembles, what hidden units come to stand for, and a posterior.

use crate::chart::{self, Outcome, Tile, linear, powers};
use heatbath::ensembles::{Ensemble, encoder_machine};
use heatbath::learn::{self, Method, Settings};
use heatbath::{Silent, States, Table, evaluate};
use plotters::prelude::SeriesLabelPosition::{LowerLeft, UpperLeft};
use std::path::Path;

pub fn curves(path: &Path) -> Outcome {
    let bars = Ensemble::BarsAndStripes.whole(4)?;
    let entropy = bars.entropy().ok_or("an ensemble has no gaps")?;
    let mut lines = Vec::new();
    for (name, method, rate_decay) in [
        ("exact means", Method::Exact, None),
        ("restarts", Method::Restarts, None),
        ("annealed runs", Method::Anneal, None),
        ("annealed runs, falling rate", Method::Anneal, Some(300.0)),
    ] {
        let settings = Settings {
            method: Some(method),
            rate: Some(0.05),
            rate_decay,
            epochs: Some(3000),
            ..Settings::default()
        };
        let curve = learn::fit(&bars, &settings, &Silent)?.curve;
        let mut points: Vec<_> =
            curve.into_iter().map(|(step, loss)| (step as f64 + 1.0, loss - entropy)).collect();
        points.dedup_by(|later, earlier| later.0 < 1.02 * earlier.0);
        lines.push((name.into(), points));
    }
    chart::lines(
        path,
        powers("steps", 0.0..3.5),
        powers("KL divergence, nats", -2.0..1.0),
        lines,
        LowerLeft,
    )
}

pub fn ensembles(path: &Path) -> Outcome {
    let mut tiles = Vec::new();
    let titles = [(Ensemble::BarsAndStripes, "bars and stripes"), (Ensemble::Shifter, "shifter")];
    for (ensemble, title) in titles {
        let data = ensemble.whole(ensemble.usual_size())?;
        let machine = learn::fit(&data, &Settings::default(), &Silent)?.machine;
        let largest =
            machine.couplings().iter().fold(0.0, |top: f64, weight| top.max(weight.abs()));
        let mut rows = vec![vec![0.0; 16]; 16];
        machine.graph().for_each_term(|term, units| {
            if let &[a, b] = units {
                rows[a as usize][b as usize] = machine.weights()[term] / largest;
                rows[b as usize][a as usize] = machine.weights()[term] / largest;
            }
        });
        tiles.push(Tile { title: title.into(), rows });
    }
    chart::tiles(path, &tiles, 2, 14)
}

pub fn shifter(path: &Path) -> Outcome {
    const HIDDEN: usize = 24;
    let data = Ensemble::LabelledShifter.whole(8)?;
    let machine =
        learn::fit(&data, &Settings { hidden: vec![HIDDEN], ..Settings::default() }, &Silent)?
            .machine;
    let tile = |hidden: usize| {
        let weights: Vec<f64> =
            machine.couplings().iter().skip(hidden).step_by(HIDDEN).copied().collect();
        let largest = weights.iter().fold(0.0, |top: f64, weight| top.max(weight.abs()));
        let rows = weights
            .chunks(8)
            .map(|row| row.iter().map(|weight| weight / largest).collect())
            .collect();
        Tile { title: format!("h{}", hidden + 1), rows }
    };
    chart::tiles(path, &(0..HIDDEN).map(tile).collect::<Vec<_>>(), 6, 11)
}

pub fn encoder(path: &Path) -> Outcome {
    let data = Ensemble::Encoder.whole(4)?;
    let settings = Settings {
        from: Some(encoder_machine(4)?),
        method: Some(Method::Anneal),
        ..Settings::default()
    };
    let codes = evaluate::features(
        &learn::fit(&data, &settings, &Silent)?.machine,
        &data,
        0,
        heatbath::Device::Cpu,
        &Silent,
    )?
    .values;
    let tile = |(row, code): (&[u8], &[f32])| {
        let group = |cells: &[u8]| cells.iter().map(|&cell| f64::from(cell)).collect();
        let hidden = vec![0.0, -f64::from(code[0]), -f64::from(code[1]), 0.0];
        Tile {
            title: format!("code {:.0}{:.0}", code[0], code[1]),
            rows: vec![group(&row[..4]), hidden, group(&row[4..])],
        }
    };
    chart::tiles(
        path,
        &data.rows().rows().zip(codes.chunks(2)).map(tile).collect::<Vec<_>>(),
        4,
        24,
    )
}

pub fn posterior(path: &Path) -> Outcome {
    const DRAWS: usize = 100_000;
    const BIN: f64 = 0.05;
    let mut lines = Vec::new();
    for copies in [1.0, 4.0, 20.0] {
        let rows = States::from_rows(2, [[0, 0], [1, 1], [0, 1], [1, 0]]);
        let data = Table::from_bits(rows)?
            .weighted([4.0, 4.0, 1.0, 1.0].map(|count| count * copies).into())?;
        let draws = learn::posterior(&data, &Settings::default(), 1.0, DRAWS, &Silent)?
            .beliefs
            .remove(2)
            .draws;
        let density = |bin: i32| {
            let count =
                draws.iter().filter(|&&weight| (weight / BIN).round() as i32 == bin).count();
            (f64::from(bin) * BIN, count as f64 / DRAWS as f64 / BIN)
        };
        lines.push((format!("{} rows", 10.0 * copies), (-10..=40).map(density).collect()));
    }
    chart::lines(
        path,
        linear("coupling", -0.5..2.0),
        linear("posterior density", 0.0..5.0),
        lines,
        UpperLeft,
    )
}
