//! The examples that end each command's help.

const EXAMPLES: [(&str, &[&str]); 15] = [
    (
        "fit",
        &[
            "fit votes.csv -o votes.safetensors",
            "fit symptoms.xlsx --drop id --sparse --bootstrap 200 -o network.safetensors",
            "fit images.npy --hidden 500 --time 60 -o rbm.safetensors",
            "fit family.fasta --method pseudolikelihood -o family.safetensors",
        ],
    ),
    ("sample", &["sample votes.safetensors -n 1000 --clamp chair=yes -o draws.csv"]),
    ("anneal", &["anneal problem.qubo", "anneal G22.txt --time 10 -o cut.csv"]),
    ("score", &["score rbm.safetensors test.npy", "score torus.txt --temperature 2"]),
    (
        "fill",
        &[
            "fill votes.safetensors votes.csv -o filled.csv",
            "fill votes.safetensors votes.csv --imputations 20 -o copies.csv",
        ],
    ),
    ("features", &["features rbm.safetensors images.npy -o features.csv"]),
    ("recall", &["recall memory.safetensors cues.csv -o recalled.csv"]),
    ("run", &["run machine.json --temperature 4 --cooling geometric:0.9 --steps 50 -o trace.csv"]),
    ("equilibrium", &["equilibrium machine.json --runs 1000"]),
    ("posterior", &["posterior votes.csv -o draws.csv"]),
    ("data", &["data bars-and-stripes --size 4 -o bars.csv"]),
    (
        "show",
        &["show votes.safetensors votes.csv -o report.html", "show votes.safetensors -o pairs.csv"],
    ),
    ("scan", &["scan family.safetensors family.fasta -o mutations.csv"]),
    ("convert", &["convert problem.qubo problem.bqm.json"]),
    ("completions", &["completions bash > ~/.local/share/bash-completion/completions/heatbath"]),
];

fn listed<'a>(lines: impl IntoIterator<Item = &'a &'a str>) -> String {
    lines.into_iter().fold("Examples:".into(), |text, line| format!("{text}\n  heatbath {line}"))
}

pub(super) fn add_to(program: clap::Command) -> clap::Command {
    let first = listed([&EXAMPLES[0].1[0], &EXAMPLES[11].1[0], &EXAMPLES[2].1[0]]);
    let examples =
        |name: &str| EXAMPLES.iter().find(|(own, _)| *own == name).map(|found| listed(found.1));
    program.after_help(first).mut_subcommands(|command| match examples(command.get_name()) {
        Some(examples) => command.after_help(examples),
        None => command,
    })
}

#[cfg(test)]
mod tests {
    use crate::cli::program;

    #[test]
    fn every_command_has_examples_that_parse() {
        for command in program().get_subcommands() {
            let help = command.get_after_help().expect("each has examples").to_string();
            for line in help.lines().skip(1) {
                let words = line.split_whitespace().take_while(|&word| word != ">");
                let parsed = program().try_get_matches_from(words).expect(line);
                assert_eq!(parsed.subcommand_name(), Some(command.get_name()));
            }
        }
    }
}
