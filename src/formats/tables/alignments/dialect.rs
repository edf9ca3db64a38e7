//! Tells from a file's first lines whether it is an alignment, and how that is laid out.

use crate::Result;
use crate::formats::input::InputFile;
use crate::machine::Alphabet;
use itertools::Itertools;
use std::io::Read;

/// The bytes that are looked at.
const HEAD_BYTES: u64 = 1 << 16;
/// Signs that are no residue: gaps, a stop, and an unknown letter.
pub(super) const MARKS: &[u8] = b"-.~*?";
/// No column of a table has nothing but words this long.
pub(super) const LONGER_THAN_WORDS: usize = 20;
/// Fewer different letters may as well be answers, as in `YNNY`.
const FEWEST_AMINO_ACIDS: usize = 8;

/// How an alignment is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats::tables) enum Dialect {
    /// A line `>name` above each sequence, as also in A2M and A3M.
    Fasta,
    /// A name and a piece of its sequence on each line, as in Stockholm and Clustal.
    Blocks,
    /// A sequence on each line, as PSICOV and CCMpred take them.
    Bare,
}

impl Dialect {
    /// `known` is the alphabet that the user or the machine gives.
    pub fn of(input: &InputFile, known: Option<Alphabet>) -> Result<Option<Self>> {
        let head = input.drain(input.text()?.take(HEAD_BYTES))?;
        let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let mut lines = lines.filter(|line| !line.is_empty()).collect_vec();
        if head.len() as u64 == HEAD_BYTES && lines.len() > 2 {
            lines.pop();
        }
        if lines.first().is_some_and(|line| is_stockholm(line) || line.starts_with(b"CLUSTAL ")) {
            return Ok(Some(Self::Blocks));
        }
        lines.retain(|line| !is_comment(line));
        let [first, others @ ..] = &lines[..] else { return Ok(None) };
        Ok(if first[0] == b'>' {
            // A table's first name or cell may start with `>` too.
            let body = others.iter().filter(|line| line[0] != b'>').collect_vec();
            let is_split = |line: &[u8]| line.iter().any(|byte| b",;|\t".contains(byte));
            let has_letters = body.iter().any(|line| is_letter(line[0], known));
            body.first().is_none_or(|line| !is_split(line) && has_letters).then_some(Self::Fasta)
        } else if are_sequences(&lines, known) {
            Some(Self::Bare)
        } else {
            is_block(first, others, known).then_some(Self::Blocks)
        })
    }
}

pub(super) fn is_stockholm(line: &[u8]) -> bool {
    let rest = line.trim_ascii().strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
    rest.is_some_and(|rest| rest.to_ascii_uppercase().starts_with(b"STOCKHOLM 1"))
}

pub(super) fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b';', ..])
}

/// Whether a byte may stand in a sequence.
pub(super) fn is_letter(byte: u8, known: Option<Alphabet>) -> bool {
    byte.is_ascii_alphabetic()
        || MARKS.contains(&byte)
        || known.as_ref().is_some_and(|known| known.letters().as_bytes().contains(&byte))
}

/// MMseqs2 ends each of its alignments with a zero byte.
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte.is_ascii_whitespace() || byte == 0).filter(|word| !word.is_empty())
}

/// The letters of a line that is a name and its letters, perhaps with their count.
pub(super) fn piece(line: &[u8], known: Option<Alphabet>) -> Option<&[u8]> {
    match words(line).take(4).collect_vec()[..] {
        [_, piece] => Some(piece),
        [_, piece, count] if count.iter().all(u8::is_ascii_digit) => Some(piece),
        _ => None,
    }
    .filter(|piece| piece.iter().all(|&byte| is_letter(byte, known)))
}

/// Whether the lines start with a block, perhaps below a banner. Every aligner puts its own name in
/// Clustal's banner, so the block's shape decides, unless the banner speaks of an alignment.
fn is_block(first: &[u8], others: &[&[u8]], known: Option<Alphabet>) -> bool {
    let mut pieces = others.iter().map_while(|line| piece(line, known)).peekable();
    let Some(width) = pieces.peek().map(|top| top.len()) else { return false };
    let banner = String::from_utf8_lossy(first).to_lowercase();
    if banner.contains("sequence alignment") || banner.starts_with("muscle (") {
        return true;
    }
    let top = piece(first, known).filter(|piece| piece.len() == width);
    let block = top.into_iter().chain(pieces).take_while(|piece| piece.len() == width);
    let block = block.collect_vec();
    // Under a header of three names, a number after the letters is data and not their count.
    let is_table = words(first).count() == 3 && words(others[0]).count() == 3;
    width >= LONGER_THAN_WORDS && block.len() > 1 && !is_table && are_sequences(&block, known)
}

/// Whether these are sequences, and not the words of a table's only column.
fn are_sequences(lines: &[&[u8]], known: Option<Alphabet>) -> bool {
    let all = || lines.iter().copied().flatten().copied();
    let shortest = lines.iter().map(|line| line.len()).min().unwrap_or(0);
    if shortest < 2 || !all().all(|byte| is_letter(byte, known)) {
        return false;
    }
    let letters = all().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_uppercase());
    let letters = letters.unique().collect_vec();
    let are_bases = letters.len() > 2 && letters.iter().all(|letter| b"ACGTUN".contains(letter));
    let are_aligned = lines.len() > 1 && lines.iter().all(|line| line.len() == shortest);
    let are_capitals = !all().any(|letter| letter.is_ascii_lowercase());
    let are_varied = letters.len() >= FEWEST_AMINO_ACIDS;
    known.is_some()
        || (are_bases || are_varied) && shortest >= LONGER_THAN_WORDS
        || are_aligned && (are_bases && shortest > 2 || are_varied && are_capitals && shortest > 5)
}
