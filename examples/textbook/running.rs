//! Convergence to equilibrium, and cooling.

use crate::chart::{self, Outcome, linear, powers};
use heatbath::chains::Order;
use heatbath::dynamics::{self, Settings};
use heatbath::{Machine, Silent, Temperature, anneal, formats};
use plotters::prelude::SeriesLabelPosition::UpperRight;
use std::path::Path;

fn example(name: &str) -> Outcome<Machine> {
    Ok(formats::read_machine(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name))?
        .machine)
}

pub fn equilibrium(path: &Path) -> Outcome {
    let (machine, start) =
        (example("committee.json")?, (0..6).map(|unit| (unit, 0)).collect::<Vec<_>>());
    let (mut restarts, mut long_run) = (Vec::new(), Vec::new());
    for steps in [1, 2, 4, 7, 12, 20, 35, 60, 100, 200, 400, 1000] {
        let settings = Settings { steps, start: start.clone(), ..Settings::default() };
        let found = dynamics::equilibrium(&machine, &settings, 10_000, false, &Silent)?;
        restarts.push((steps as f64, found.restarts.distance));
        long_run.push((steps as f64, found.long_run.distance));
    }
    let lines = vec![
        ("10,000 restarts".into(), restarts),
        ("one run as long as all of them".into(), long_run),
    ];
    chart::lines(
        path,
        powers("updates in a restart", 0.0..3.0),
        powers("distance from the exact distribution", -3.0..0.0),
        lines,
        UpperRight,
    )
}

pub fn cooling(path: &Path) -> Outcome {
    const RUNS: u64 = 50;
    let machine = example("torus.txt")?;
    let mut lines = Vec::new();
    for (cooling, first) in [("geometric:0.98", 2.0), ("log", 2.0), ("0", 0.0)] {
        let mut means = vec![0.0; 201];
        for seed in 0..RUNS {
            let (temperature, cooling) = (Some(Temperature::new(first)?), cooling.parse()?);
            let settings = Settings {
                order: Order::Fixed,
                steps: 200,
                temperature,
                cooling,
                seed,
                ..Settings::default()
            };
            let energies = dynamics::trace(&machine, &settings, &Silent)?.energies;
            means.iter_mut().zip(energies).for_each(|(mean, energy)| *mean += energy / RUNS as f64);
        }
        lines.push((format!("--cooling {cooling}"), (0..).map(f64::from).zip(means).collect()));
    }
    let lowest = anneal::anneal(&machine, &anneal::Settings::default(), &Silent)?.energy;
    lines.push(("the best that anneal finds".into(), vec![(0.0, lowest), (200.0, lowest)]));
    chart::lines(
        path,
        linear("sweeps", 0.0..200.0),
        linear("mean energy of 50 runs", lowest - 5.0..lowest + 75.0),
        lines,
        UpperRight,
    )
}
