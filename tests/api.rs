//! The commands, called from Rust on inputs in memory.

use heatbath::api::*;
use heatbath::machine::{Builder, Spelling, Unit};
use heatbath::{Error, Machine, Setting, Silent, Temperature};
use std::sync::Arc;

fn free_spins(count: usize) -> Machine {
    Builder::new(Unit::numbered(count, &Spelling::spins())).build().unwrap()
}

/// Two columns that agree in four rows of five, so that their coupling over T is ln 2.
fn pair_rows() -> Input<Dataset> {
    let column = |cells: [u32; 4]| heatbath::formats::Column {
        words: vec!["no".into(), "yes".into()],
        cells: cells.into(),
        ..Default::default()
    };
    let cells = RawCells::Frame(None, vec![column([0, 1, 0, 1]), column([0, 1, 1, 0])]);
    Input::Memory(Arc::new(Dataset {
        cells,
        weights: Some(vec![4.0, 4.0, 1.0, 1.0]),
        sampling_weights: None,
    }))
}

#[test]
fn a_fit_goes_on_at_the_temperature_of_its_start() {
    let fitted = |architecture| {
        let request = FitRequest { data: pair_rows(), l2: Some(0.0), ..Default::default() };
        fit(&FitRequest { architecture, ..request }, &Silent).unwrap().result.fit.machine
    };
    let temperature = Temperature::new(2.0).ok();
    let first = fitted(Architecture { temperature, ..Default::default() });
    let further = fitted(Architecture { from: Some(first.into()), ..Default::default() });
    assert_eq!(Some(further.origin.temperature), temperature);
    assert!((further.couplings()[0] - 2.0 * 2f64.ln()).abs() < 1e-5);
}

/// A search through the units for each name would take minutes.
#[test]
fn every_unit_of_a_large_machine_can_be_named() {
    let count = 300_000;
    let named = |unit: usize| format!("{}={}", unit + 1, ["-1", "1"][unit % 2]).as_str().into();
    let clamp = (1..count).rev().map(named).collect();
    let activity = ActivityRule { clamp, steps: Some(1), ..Default::default() };
    let request = RunRequest { model: free_spins(count).into(), activity, ..Default::default() };
    let started = std::time::Instant::now();
    let states = run(&request, &Silent).unwrap().result.trace.states;
    assert!(started.elapsed().as_secs() < 20);
    assert!((1..count).all(|unit| usize::from(states.row(1)[unit]) == unit % 2));
}

#[test]
fn an_error_gives_its_settings_by_identity_and_invents_no_path() {
    let refused = |request| match fill(&request, &Silent).unwrap_err() {
        Error::Invalid(message) => message,
        other => panic!("{other:?}"),
    };
    let request =
        FillRequest { model: free_spins(2).into(), data: pair_rows(), ..Default::default() };
    let both = refused(FillRequest { imputations: Some(2), noise: Some(0.1), ..request.clone() });
    assert!(both.settings().eq([Setting::Imputations, Setting::Noise]));
    assert!(refused(FillRequest { model: free_spins(3).into(), ..request }).contains("2 columns"));
}
