//! Prints how many sweeps a second one thread or the GPU makes, counted over all chains. The
//! device's name goes to standard error.
//!
//!     cargo run --release --features gpu --example sweep_rate -- MODEL CHAINS SWEEPS [gpu]

use heatbath::chains::{self, Betas, Rule, Setup};
use heatbath::{Device, formats};
use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

fn measure(words: &[&str]) -> Result<(), Box<dyn Error>> {
    let (model, count, sweeps, device) = match *words {
        [model, count, sweeps] => (model, count, sweeps, Device::Cpu),
        [model, count, sweeps, "gpu"] => (model, count, sweeps, Device::Gpu),
        _ => {
            return Err(
                "give a model, a number of chains, a number of sweeps, and perhaps gpu".into()
            );
        }
    };
    let machine = formats::read_machine(Path::new(model))?.machine;
    let (count, sweeps): (usize, usize) = (count.parse()?, sweeps.parse()?);
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let mut chains = chains::start(&machine, count, &Setup { device, ..Setup::default() })?;
    // A device may still be at work until it is asked for a state.
    chains.states(0..count.min(1))?;
    let started = Instant::now();
    chains.sweep(Rule::HeatBath, Betas::unit(sweeps));
    chains.states(0..count.min(1))?;
    let seconds = started.elapsed().as_secs_f64();
    eprintln!("{}", device.name()?);
    println!("{:.0}", (count * sweeps) as f64 / seconds);
    Ok(())
}

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let outcome = measure(&words.iter().map(String::as_str).collect::<Vec<_>>());
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
