//! Draws votes from a known machine, learns a machine from them, and compares the two.

use heatbath::{Silent, Table, evaluate, formats, learn, sample, table::Cells};
use std::collections::HashMap;
use std::path::Path;

fn main() -> heatbath::Result<()> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/committee.json");
    let truth = formats::read_machine(Path::new(path))?.machine;
    let drawing = sample::Settings { count: 5000, ..Default::default() };
    let votes = sample::sample(&truth, &drawing, &Silent)?.states;
    let data = Table::new(truth.units().to_vec(), votes, Cells::States)?;

    let fit = learn::fit(&data, &learn::Settings::default(), &Silent)?;

    let mut true_weights = HashMap::new();
    truth.graph().for_each_term(|term, units| {
        true_weights.insert(units.to_vec(), truth.weights()[term]);
    });
    println!("Learned from {} votes in {} steps:\n", data.rows().len(), fit.steps);
    println!("{:16}{:>8}{:>9}", "term", "true", "learned");
    fit.machine.graph().for_each_term(|term, units| {
        let names: Vec<&str> =
            units.iter().map(|&unit| &*truth.units()[unit as usize].name).collect();
        let known = true_weights.get(units).unwrap_or(&0.0);
        println!("{:16}{known:8.2}{:9.2}", names.join(" – "), fit.machine.weights()[term]);
    });
    println!();
    for (name, machine) in [("true", &truth), ("learned", &fit.machine)] {
        let score = evaluate::score(machine, Some(&data), &Default::default(), &Silent)?;
        if let Some(likelihood) = score.likelihood {
            println!(
                "Log-likelihood under the {name} machine: {:.4} nats per row",
                likelihood.mean
            );
        }
    }
    Ok(())
}
