//! Chooses the data among the arrays of one file.

use crate::formats::tables::{TableReader, listed, quoted};
use crate::{Error, Result, Setting, message};
use itertools::Itertools;

pub(super) struct Candidate {
    pub name: String,
    /// None unless it holds numbers.
    pub shape: Option<Vec<usize>>,
}

/// The place of the array that the options name, or of the only one, or else of the only one with
/// rows and columns.
pub(super) fn choose(arrays: &[Candidate], reader: &mut TableReader) -> Result<usize> {
    let names = listed(arrays.iter().map(|array| &array.name));
    if let Some(wanted) = &reader.options.sheet {
        return arrays.iter().position(|array| array.name == wanted.trim()).ok_or_else(|| {
            let cause = format!(" names {}, but the file holds {names}", quoted(wanted));
            Error::invalid(message![Setting::Sheet, cause])
        });
    }
    let is_table =
        |array: &Candidate| array.shape.iter().flatten().filter(|&&size| size > 1).count() > 1;
    match (arrays.len(), &arrays.iter().positions(is_table).collect_vec()[..]) {
        (0, _) => Err(Error::invalid("the file holds no variables")),
        (1, _) => Ok(0),
        (_, &[only]) => {
            let name = quoted(&arrays[only].name);
            reader.note(format!("Read {name}, the only one of {names} with rows and columns."));
            Ok(only)
        }
        _ => {
            let cause = format!("the file holds {names}; name the one with the data with ");
            Err(Error::invalid(message![cause, Setting::Sheet]))
        }
    }
}
