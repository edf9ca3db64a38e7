//! Tells an alignment's match columns from its inserts, as A2M, A3M and Stockholm mark them.

use super::records::Alignment;
use crate::formats::input::InputFile;
use crate::formats::tables::{check_width, counted, quoted};
use crate::{Message, Result};
use itertools::Itertools;
use std::cmp::Reverse;

pub(super) struct Inserts {
    /// Whether each column is aligned; or none, where inserts are told by case alone, as in A3M.
    columns: Option<Vec<bool>>,
    /// The number of aligned columns.
    pub width: usize,
}

fn is_inserted(letter: u8) -> bool {
    letter.is_ascii_lowercase() || letter == b'.'
}

/// The digits of a custom alphabet count as capitals.
fn is_capital(letter: &u8) -> bool {
    letter.is_ascii_uppercase() || letter.is_ascii_digit()
}

fn aligned_length(sequence: &[u8]) -> usize {
    sequence.iter().filter(|&&letter| !is_inserted(letter)).count()
}

impl Inserts {
    pub fn of(records: &Alignment, input: &InputFile, notes: &mut Vec<Message>) -> Result<Self> {
        let has = |case: fn(&u8) -> bool| records.letters.iter().any(case);
        let two_cases = has(is_capital) && has(u8::is_ascii_lowercase);
        let written = Lengths::of(records.sequences().map(<[u8]>::len));
        let aligned = two_cases.then(|| Lengths::of(records.sequences().map(aligned_length)));
        let by_case = aligned.filter(|aligned| aligned.usual > 0 && aligned.odd <= written.odd);
        let lengths = by_case.as_ref().unwrap_or(&written);
        if let Some((row, length)) = lengths.first_odd {
            let cause = format!(
                "sequence {} has {}, but others have {}; align the sequences, and check that the \
                 file is not truncated",
                quoted(&records.names[row]),
                counted(length, "column"),
                lengths.usual
            );
            return Err(input.error_at(records.lines[row], cause));
        }
        let columns =
            (written.odd == 0).then(|| aligned_columns(records, written.usual, two_cases));
        let lined_up = |columns: &Vec<bool>| {
            let is_stray = |(letter, &kept): (&u8, &bool)| kept && letter.is_ascii_lowercase();
            let strays = |sequence: &[u8]| sequence.iter().zip(columns).any(is_stray);
            let has_reference = records.reference.len() == columns.len();
            by_case.is_none() || has_reference || !records.sequences().any(strays)
        };
        let columns = columns.filter(lined_up);
        let width = match &columns {
            Some(columns) => columns.iter().filter(|&&kept| kept).count(),
            None => lengths.usual,
        };
        if width == 0 {
            return Err(input.error("the alignment has only insert columns"));
        }
        check_width(width)?;
        match &columns {
            Some(columns) if columns.len() == width => {}
            Some(columns) => {
                let inserts = counted(columns.len() - width, "insert column");
                notes.push(
                    format!("Left out {inserts}, and numbered the other {width} from 1.").into(),
                );
            }
            None => {
                let lower = records.letters.iter().filter(|letter| letter.is_ascii_lowercase());
                let inserts = counted(lower.count(), "letter");
                notes.push(format!("Left out {inserts} in lower case, as inserts.").into());
            }
        }
        Ok(Self { columns, width })
    }

    /// Whether the letter at a place in its sequence is in an aligned column.
    pub fn is_aligned(&self, place: usize, letter: u8) -> bool {
        self.columns.as_ref().map_or(!is_inserted(letter), |columns| columns[place])
    }

    /// The aligned letters, row after row, in the records' own memory.
    pub fn remove(&self, mut records: Alignment) -> Vec<u8> {
        let mut kept = 0;
        for row in 0..records.lines.len() {
            for (place, index) in records.span(row).enumerate() {
                let letter = records.letters[index];
                records.letters[kept] = letter;
                kept += usize::from(self.is_aligned(place, letter));
            }
        }
        records.letters.truncate(kept);
        records.letters
    }
}

/// The match columns: those that the reference line marks, or else those with a capital letter, or
/// with no sign of an insert (lower case, or nothing but dots).
fn aligned_columns(records: &Alignment, width: usize, two_cases: bool) -> Vec<bool> {
    if records.reference.len() == width {
        return records.reference.iter().map(|mark| !b".-_~".contains(mark)).collect();
    }
    const CAPITAL: u8 = 1;
    const SMALL: u8 = 2;
    const NO_DOT: u8 = 4;
    let mut seen = vec![0; width];
    for sequence in records.sequences() {
        for (seen, letter) in seen.iter_mut().zip(sequence) {
            *seen |= u8::from(is_capital(letter)) * CAPITAL
                + u8::from(two_cases && letter.is_ascii_lowercase()) * SMALL
                + u8::from(*letter != b'.') * NO_DOT;
        }
    }
    seen.into_iter().map(|seen| seen & CAPITAL != 0 || seen == NO_DOT).collect()
}

/// The commonest length of the sequences, and the exceptions.
struct Lengths {
    usual: usize,
    /// How many sequences have another length.
    odd: usize,
    /// The first of them, and its length.
    first_odd: Option<(usize, usize)>,
}

impl Lengths {
    fn of(lengths: impl Iterator<Item = usize>) -> Self {
        let lengths: Vec<usize> = lengths.collect();
        let counts = lengths.iter().counts();
        let commonest =
            lengths.iter().min_by_key(|&length| (*length == 0, Reverse(counts[length])));
        let usual = commonest.copied().unwrap_or(0);
        let mut odd = lengths.iter().copied().enumerate().filter(|&(_, length)| length != usual);
        Self { usual, odd: odd.clone().count(), first_odd: odd.next() }
    }
}
