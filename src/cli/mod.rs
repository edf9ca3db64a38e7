//! The command. It translates options and results, and holds no mathematics.

mod activity;
mod anneal;
mod columns;
mod compute;
mod convert;
mod data;
mod equilibrium;
mod examples;
mod features;
mod fill;
mod fit;
mod front;
mod keywords;
mod output;
mod posterior;
mod problem;
mod recall;
mod report;
mod run;
mod sample;
mod scan;
mod score;
mod shape;
mod show;
mod states;
mod terminal;
mod values;

pub use front::{Front, read_table};
pub use keywords::{Given, call, keywords};
pub use report::{Outcome, Product};

use crate::{Error, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use report::Report;
use std::ffi::OsString;
use std::io::Write;
use terminal::Terminal;

const FAILED: u8 = 1;
const INTERRUPTED: u8 = 130;

/// Boltzmann machines: sample, anneal, learn and score, fast and with error bars
#[derive(Parser)]
#[command(name = "heatbath", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object instead of a summary
    #[arg(long, global = true, display_order = 900)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Learn a machine from data: a network of couplings, an RBM, or a model of sequences
    #[command(alias = "train")]
    Fit(Box<fit::Options>),
    /// Draw states of the visible units
    Sample(sample::Options),
    /// Solve a QUBO, Ising, max-cut or MaxSAT problem: search for the lowest energy
    #[command(alias = "solve")]
    Anneal(anneal::Options),
    /// Find log Z and, with data, its log-likelihood
    Score(score::Options),
    /// Give each missing cell its likeliest state
    Fill(fill::Options),
    /// Write each row's hidden activations
    Features(features::Options),
    /// Settle each cue at zero temperature
    Recall(recall::Options),
    /// Follow one chain, step by step
    Run(run::Options),
    /// Set restarts and one long run beside the exact distribution
    Equilibrium(equilibrium::Options),
    /// Draw a small machine's weights from their posterior
    Posterior(posterior::Options),
    /// Write a textbook ensemble
    Data(data::Options),
    /// Describe a machine, check it against data, and write its report or its couplings
    Show(show::Options),
    /// Score every single mutation of a sequence, or of a row
    Scan(scan::Options),
    /// Rewrite a machine in the format that OUT's extension names
    Convert(convert::Options),
}

impl Command {
    fn run(self, front: &dyn Front) -> Result<Report> {
        match self {
            Self::Fit(options) => options.run(front),
            Self::Sample(options) => options.run(front),
            Self::Anneal(options) => options.run(front),
            Self::Score(options) => options.run(front),
            Self::Fill(options) => options.run(front),
            Self::Features(options) => options.run(front),
            Self::Recall(options) => options.run(front),
            Self::Run(options) => options.run(front),
            Self::Equilibrium(options) => options.run(front),
            Self::Posterior(options) => options.run(front),
            Self::Data(options) => options.run(),
            Self::Show(options) => options.run(front),
            Self::Scan(options) => options.run(front),
            Self::Convert(options) => options.run(front),
        }
    }
}

/// The commands that Python shares, and one for shells.
fn program() -> clap::Command {
    let shell = clap::Arg::new("shell").required(true).value_parser(clap::value_parser!(Shell));
    let completions = clap::Command::new("completions")
        .about("Print the script that completes commands in a shell")
        .arg(shell);
    let commands = Arguments::command().mut_subcommands(|own| own.allow_negative_numbers(true));
    examples::add_to(commands.subcommand(completions))
}

fn execute(line: &ArgMatches, front: &dyn Front) -> Result<Report> {
    let arguments = Arguments::from_arg_matches(line);
    let arguments = arguments.map_err(|usage| Error::invalid(usage.to_string()))?;
    compute::as_asked(line, || arguments.command.run(front))
}

/// Runs a command line, whose first word is the program's name, and gives its exit status.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let line = match program().try_get_matches_from(words) {
        Ok(line) => line,
        Err(usage) => return usage.print().map_or(FAILED, |()| usage.exit_code() as u8),
    };
    if let Some(&shell) =
        line.subcommand_matches("completions").and_then(|line| line.get_one::<Shell>("shell"))
    {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut program(), "heatbath", &mut script);
        return std::io::stdout().write_all(&script).map_or(FAILED, |()| 0);
    }
    let terminal = Terminal::new();
    match execute(&line, &terminal).and_then(|report| report.print(line.get_flag("json"))) {
        Ok(()) if terminal.interrupted() => INTERRUPTED,
        Ok(()) => 0,
        Err(error) => {
            terminal::say("error", &error.to_string());
            if matches!(error, Error::Interrupted) { INTERRUPTED } else { FAILED }
        }
    }
}
