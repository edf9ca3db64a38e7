//! Tells from a file's first bytes what kind of data it holds.

use super::alignments::Dialect;
use super::{TableOptions, TableReader, arrays, unread, workbook};
use crate::formats::input::InputFile;
use crate::formats::numpy::Archive;
use crate::machine::Alphabet;
use crate::{Error, Result, Setting, message};
use zip::ZipArchive;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DataFormat {
    Text,
    Workbook,
    Spss,
    Parquet,
    Array,
    Alignment(Dialect),
}

impl DataFormat {
    pub fn of(input: &InputFile, reader: &TableReader) -> Result<Self> {
        let zip = Archive::is_at(input).then(|| input.seekable()).transpose()?;
        let zip = zip.and_then(|file| ZipArchive::new(file).ok());
        let parts = zip.iter().flat_map(|zip| zip.file_names().flatten());
        let parts: Vec<String> = parts.map(String::from).collect();
        unread::refuse(input, &parts)?;
        Ok(if workbook::is_at(input, &parts) {
            Self::Workbook
        } else if arrays::is_at(input) {
            Self::Array
        } else if let [b'$', b'F', b'L', b'2' | b'3', b'@', ..] = input.magic() {
            Self::Spss
        } else if let [b'P', b'A', b'R', b'1', rest @ ..] = input.magic()
            // In text, PAR1 is the name of a gene.
            && (rest.contains(&0x15) || rest.contains(&0))
        {
            Self::Parquet
        } else {
            let TableReader { options, machine, .. } = reader;
            let own = machine.and_then(|machine| Alphabet::of(machine.units()));
            let is_table = options.header.is_some() || options.delimiter.is_some();
            match Dialect::of(input, own.or(options.alphabet))? {
                // These could also be the words of one or two columns.
                Some(Dialect::Bare | Dialect::Blocks) if is_table => Self::Text,
                Some(Dialect::Bare) if machine.is_some() && own.is_none() => Self::Text,
                dialect => dialect.map_or(Self::Text, Self::Alignment),
            }
        })
    }

    /// Refuses an option that does not apply to this kind of data.
    pub fn check(self, options: &TableOptions) -> Result<()> {
        let is_alignment = matches!(self, Self::Alignment(_));
        let is_sheet = matches!(self, Self::Text | Self::Workbook);
        let for_columns = (is_alignment, " does not apply to an alignment");
        let for_alignments = (!is_alignment, " is given, but this is no alignment");
        let for_arrays = (self != Self::Array, " is given, but this is no array");
        let for_text = (self != Self::Text, " applies only to delimited text");
        let for_sheets = (!is_sheet, " applies only to delimited text and workbooks");
        let has_parts = matches!(self, Self::Workbook | Self::Array);
        let for_parts = (!has_parts, " is given, but this is no workbook, .mat or .npz file");
        let has_threshold = options.threshold.is_some() || !options.thresholds.is_empty();
        for (setting, given, (unfit, cause)) in [
            (Setting::Transpose, options.transpose, for_columns),
            (Setting::Weights, options.weights.is_some(), for_columns),
            (Setting::SamplingWeights, options.sampling_weights.is_some(), for_columns),
            (Setting::Threshold, has_threshold, for_columns),
            (Setting::Real, !options.real.is_empty(), for_columns),
            (Setting::By, options.by.is_some(), for_columns),
            (Setting::Levels, !options.levels.is_empty(), for_columns),
            (Setting::Missing, !options.missing.is_empty(), for_columns),
            (Setting::Blank, options.blank.is_some(), for_columns),
            (Setting::Alphabet, options.alphabet.is_some(), for_alignments),
            (Setting::Focus, options.focus.is_some(), for_alignments),
            (Setting::UnitAxes, !options.unit_axes.is_empty(), for_arrays),
            (Setting::Delimiter, options.delimiter.is_some(), for_text),
            (Setting::Skip, !options.skip.is_empty(), for_sheets),
            (Setting::Header, options.header.is_some(), for_sheets),
            (Setting::Sheet, options.sheet.is_some(), for_parts),
        ] {
            if given && unfit {
                return Err(Error::invalid(message![setting, cause, "; leave it out"]));
            }
        }
        let mut thresholds = options.thresholds.iter().map(|own| own.1).chain(options.threshold);
        if thresholds.any(|threshold| !threshold.is_finite()) {
            return Err(Error::invalid(message![Setting::Threshold, " must be a finite number"]));
        }
        Ok(())
    }
}
