//! Tells from a file's first bytes what kind of data it holds.

use super::alignments::Dialect;
use super::{TableOptions, arrays, workbook};
use crate::formats::input::InputFile;
use crate::{Error, Result, Setting, message};

const SAVE_AS_CSV: &str = "save the table as CSV";

/// Files that are recognised only to say how to convert them.
const UNREAD: [(&[u8], &str, &str); 10] = [
    (
        b"MATLAB 5.0",
        "a MATLAB file",
        "arrange the variable as rows × columns and save it with writematrix(x, 'x.csv'), or in \
         Python with numpy.save('x.npy', x) after scipy.io.loadmat",
    ),
    (b"MATLAB 7.3", "a MATLAB file", "save the variable with writematrix(x, 'x.csv')"),
    (b"\x89HDF", "an HDF5 file", "save the array with numpy.save"),
    (b"PAR1\x15", "a Parquet file", SAVE_AS_CSV),
    (b"ARROW1\0", "an Arrow file", SAVE_AS_CSV),
    (b"$FL2@", "an SPSS file", SAVE_AS_CSV),
    (b"<stata_dta>", "a Stata file", SAVE_AS_CSV),
    (b"RDX2\n", "an R file", "save the table with write.csv"),
    (b"RDX3\n", "an R file", "save the table with write.csv"),
    (b"X\n\0\0\0", "an R file", "save the table with write.csv"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DataFormat {
    Text,
    Workbook,
    Array,
    Alignment(Dialect),
}

impl DataFormat {
    pub fn of(input: &InputFile) -> Result<Self> {
        let magic = input.magic();
        if let Some((_, name, remedy)) = UNREAD.iter().find(|(start, ..)| magic.starts_with(start))
        {
            return Err(input.error(format!("this is {name}, which is not read; {remedy}")));
        }
        if workbook::is_at(input)? {
            return Ok(Self::Workbook);
        }
        if arrays::is_at(input) {
            return Ok(Self::Array);
        }
        if matches!(magic, [b'{', ..] | [b'[', b'{', ..] | [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..])
        {
            return Err(
                input.error("this is a machine or other JSON, not a table; give data as CSV")
            );
        }
        Ok(Dialect::of(input)?.map_or(Self::Text, Self::Alignment))
    }

    /// Refuses an option that does not apply to this kind of data.
    pub fn check(self, options: &TableOptions) -> Result<()> {
        let is_alignment = matches!(self, Self::Alignment(_));
        let for_columns = (is_alignment, " does not apply to an alignment");
        let for_alignments = (!is_alignment, " is given, but this is no alignment");
        let for_workbooks = (self != Self::Workbook, " is given, but this is no workbook");
        for (setting, given, (unfit, cause)) in [
            (Setting::Transpose, options.transpose, for_columns),
            (Setting::Weights, options.weights.is_some(), for_columns),
            (Setting::Threshold, options.threshold.is_some(), for_columns),
            (Setting::Alphabet, options.alphabet.is_some(), for_alignments),
            (Setting::Focus, options.focus.is_some(), for_alignments),
            (Setting::Sheet, options.sheet.is_some(), for_workbooks),
        ] {
            if given && unfit {
                return Err(Error::invalid(message![setting, cause, "; leave it out"]));
            }
        }
        if options.threshold.is_some_and(|threshold| !threshold.is_finite()) {
            return Err(Error::invalid(message![Setting::Threshold, " must be a finite number"]));
        }
        Ok(())
    }
}
