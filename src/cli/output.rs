//! Checks, before long work, that its result can be written.

use crate::{Error, Result, formats};
use std::path::Path;

/// Names that would mislead whoever opens a CSV file.
const NOT_CSV: [&str; 16] = [
    "graphml",
    "h5",
    "html",
    "jpg",
    "json",
    "mat",
    "npy",
    "npz",
    "parquet",
    "pdf",
    "png",
    "safetensors",
    "svg",
    "tsv",
    "xls",
    "xlsx",
];

/// The file, if there is one, must be writable and replace none of the inputs.
pub(super) fn check(output: Option<&Path>, inputs: &[&Path]) -> Result<()> {
    let Some(output) = output else { return Ok(()) };
    let place = output.canonicalize().ok().filter(|place| place.is_file());
    if place.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == place) {
        let cause = "this file is also an input; name another output";
        return Err(Error::content(output, None, cause));
    }
    formats::check_writable(output)
}

/// Like [`check`], for a result that is written as CSV.
pub(super) fn check_csv(output: Option<&Path>, inputs: &[&Path]) -> Result<()> {
    let misleads = |path: &&Path| {
        NOT_CSV.contains(&&*formats::extension(path)) || formats::is_sequence_path(path)
    };
    match output.filter(misleads) {
        Some(path) => {
            Err(Error::content(path, None, "this result is written as CSV; end the name in .csv"))
        }
        None => check(output, inputs),
    }
}

pub(super) fn is_sheet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
}
