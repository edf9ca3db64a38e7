//! The options that say how a problem's file is to be read.

use super::{Front, values};
use crate::Result;
use crate::formats::{Format, Loaded, ProblemOptions, Vartype};
use std::path::Path;

#[derive(clap::Args)]
#[command(next_help_heading = "Reading a problem")]
pub(super) struct Problem {
    /// The file's format, where it cannot be told: gset, orlib, biqmac, qubo, coo, dimod, matrix,
    /// cnf, wcnf, adabmdca or bmdca
    #[arg(long, value_name = "NAME")]
    format: Option<Format>,
    /// Maximise the file's objective
    #[arg(long, alias = "maximise")]
    maximize: bool,
    /// Which problem of an OR-Library file, from 1 [default: 1]
    #[arg(long, value_name = "K", value_parser = values::from_one)]
    instance: Option<usize>,
    /// Whether a COO list or a matrix is over ±1 or 0/1
    #[arg(long, value_name = "spin|binary")]
    vartype: Option<Vartype>,
}

impl Problem {
    pub fn read(&self, front: &dyn Front, path: &Path) -> Result<Loaded> {
        let Self { format, maximize, instance, vartype } = *self;
        front.read_problem(path, &ProblemOptions { format, maximize, instance, vartype })
    }
}
