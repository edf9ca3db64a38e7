//! The options that say which machine is learned.

use super::{Front, values};
use crate::{Result, Temperature, learn};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "The machine")]
pub(super) struct Shape {
    /// Hidden layers: 500 is a restricted machine, and 500,1000 a deep one
    #[arg(long, value_name = "N,M", value_delimiter = ',', value_parser = values::whole::<usize>)]
    hidden: Vec<usize>,
    /// All terms of up to this many units
    #[arg(long, value_name = "K", value_parser = values::whole::<usize>)]
    order: Option<usize>,
    /// Also link visible to visible and hidden to hidden
    #[arg(long, value_name = "all", value_parser = ["all"], hide_possible_values = true)]
    connect: Option<String>,
    /// Start from this machine's graph and weights
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
    /// The temperature at which the machine is to match the data
    #[arg(long, value_name = "T")]
    temperature: Option<Temperature>,
    /// Learn no biases
    #[arg(long)]
    no_biases: bool,
}

impl Shape {
    /// A checkpoint, if there is one, stands in for the graph that the options describe.
    pub fn settings(
        &self,
        front: &dyn Front,
        checkpoint: Option<&Path>,
    ) -> Result<learn::Settings> {
        let from = checkpoint
            .or(self.from.as_deref())
            .map(|name| front.read_problem(name, &Default::default()).map(|loaded| loaded.machine))
            .transpose()?;
        let Self { temperature, no_biases, .. } = *self;
        let settings = learn::Settings { from, temperature, no_biases, ..Default::default() };
        Ok(match checkpoint {
            Some(_) => learn::Settings { resume: true, ..settings },
            None => learn::Settings {
                hidden: self.hidden.clone(),
                order: self.order,
                connect_all: self.connect.is_some(),
                ..settings
            },
        })
    }
}
