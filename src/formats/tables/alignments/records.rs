//! The named sequences of a FASTA, A2M, A3M, Stockholm or Clustal file, as they are written.

use crate::formats::bounds::TABLE_LINE;
use crate::formats::input::InputFile;
use crate::formats::tables::{append_cells, check_cells, quoted};
use crate::{Error, Message, Result};
use std::collections::HashMap;
use std::io::{BufRead, Read};

const MAX_SEQUENCES: usize = 5_000_000;
/// The bytes that are looked at to tell whether a file is an alignment.
const HEAD_BYTES: u64 = 1 << 16;
/// Records in which HH-suite keeps secondary structure and the like.
const ANNOTATIONS: [&str; 6] = ["ss_dssp", "ss_pred", "ss_conf", "sa_dssp", "aa_dssp", "aa_pred"];

/// How an alignment is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats::tables) enum Dialect {
    /// A line `>name` above each sequence, as also in A2M and A3M.
    Fasta,
    /// A name and a piece of its sequence on each line, as in Stockholm and Clustal.
    Blocks,
}

impl Dialect {
    pub fn of(input: &InputFile) -> Result<Option<Self>> {
        let head = input.drain(input.text()?.take(HEAD_BYTES))?;
        let lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        let mut lines = lines.filter(|line| !line.is_empty()).peekable();
        if lines.peek().is_some_and(|line| is_banner(line)) {
            return Ok(Some(Self::Blocks));
        }
        let mut lines = lines.filter(|line| !is_comment(line));
        // A table's first name or cell may start with `>` too.
        let is_titled = lines.next().is_some_and(|line| line[0] == b'>');
        let body: Vec<&[u8]> = lines.filter(|line| line[0] != b'>').collect();
        let is_split = |line: &[u8]| line.iter().any(|byte| b",;|\t".contains(byte));
        let has_letters =
            |line: &&[u8]| line[0].is_ascii_alphabetic() || b"-.~?*".contains(&line[0]);
        let is_fasta = is_titled
            && body.first().is_none_or(|line| !is_split(line) && body.iter().any(has_letters));
        Ok(is_fasta.then_some(Self::Fasta))
    }
}

fn is_banner(line: &[u8]) -> bool {
    let stockholm = line.strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
    stockholm.is_some_and(|rest| rest.to_ascii_uppercase().starts_with(b"STOCKHOLM 1"))
        || line.starts_with(b"CLUSTAL ")
        || line.starts_with(b"MUSCLE (")
}

fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b';', ..])
}

#[derive(Default)]
pub(super) struct Alignment {
    pub names: Vec<String>,
    /// The line on which each starts.
    pub lines: Vec<usize>,
    /// Sequence after sequence.
    pub letters: Vec<u8>,
    ends: Vec<usize>,
    /// Stockholm's `#=GC RF`, which has a gap in each insert column.
    pub reference: Vec<u8>,
}

impl Alignment {
    pub fn read(input: &InputFile, dialect: Dialect, notes: &mut Vec<Message>) -> Result<Self> {
        let records = match dialect {
            Dialect::Fasta => Self::from_fasta(input, notes)?,
            Dialect::Blocks => Self::from_blocks(input)?,
        };
        match records.letters.is_empty() {
            true => Err(input.error("the alignment has no sequences")),
            false => Ok(records),
        }
    }

    pub fn sequence(&self, index: usize) -> &[u8] {
        &self.letters[self.span(index)]
    }

    pub fn span(&self, index: usize) -> std::ops::Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]
    }

    pub fn sequences(&self) -> impl Iterator<Item = &[u8]> + Clone {
        (0..self.ends.len()).map(|index| self.sequence(index))
    }

    fn start(&mut self, name: &[u8], line: usize) -> Result<()> {
        if self.names.len() == MAX_SEQUENCES {
            let cause = format!("an alignment may have at most {MAX_SEQUENCES} sequences");
            return Err(Error::invalid(cause));
        }
        self.names.push(match name {
            [] => (self.names.len() + 1).to_string(),
            name => String::from_utf8_lossy(name).into_owned(),
        });
        self.lines.push(line);
        Ok(())
    }

    fn from_fasta(input: &InputFile, notes: &mut Vec<Message>) -> Result<Self> {
        let (mut records, mut annotations, mut skipping) = (Self::default(), Vec::new(), false);
        let mut start = 0;
        for_each_line(input, |number, line| {
            match line.trim_ascii() {
                [b'>', title @ ..] => {
                    let name = words(title).next().unwrap_or_default();
                    let annotation = ANNOTATIONS.iter().find(|known| known.as_bytes() == name);
                    skipping = annotation.is_some();
                    annotations.extend(annotation.filter(|&name| !annotations.contains(name)));
                    if !skipping {
                        records.start(name, number)?;
                        start = records.letters.len();
                        records.ends.push(start);
                    }
                }
                line if skipping || is_comment(line) => {}
                line => {
                    if let Some((end, name)) = records.ends.last_mut().zip(records.names.last()) {
                        for piece in words(line) {
                            check_letters(input, number, name, piece)?;
                            append_cells(&mut records.letters, piece.iter().copied())?;
                        }
                        *end = records.letters.len();
                        check_length(input, number, name, *end - start)?;
                    }
                }
            }
            Ok(())
        })?;
        if !annotations.is_empty() {
            notes.push(
                format!("Left out {}: annotation, not sequence.", annotations.join(", ")).into(),
            );
        }
        Ok(records)
    }

    fn from_blocks(input: &InputFile) -> Result<Self> {
        let (mut records, mut sequences) = (Self::default(), Vec::<Vec<u8>>::new());
        let (mut rows, mut total) = (HashMap::new(), 0);
        let (mut stockholm, mut ended) = (None, false);
        for_each_line(input, |number, line| {
            let cells: Vec<&[u8]> = words(line).take(4).collect();
            let (name, piece) = match (&cells[..], stockholm) {
                ([], _) => return Ok(()),
                (_, None) => {
                    stockholm = Some(cells[0][0] == b'#');
                    return Ok(());
                }
                _ if ended => {
                    let cause = "a second alignment starts here; give each a file of its own";
                    return Err(input.error_at(number, cause));
                }
                ([b"//"], _) => {
                    ended = true;
                    return Ok(());
                }
                ([b"#=GC", b"RF", marks], _) => {
                    return append_cells(&mut records.reference, marks.iter().copied());
                }
                ([[b'#', ..], ..], _) => return Ok(()),
                // Clustal marks conserved columns below a block, and may count letters beside it.
                (_, Some(false)) if line[0].is_ascii_whitespace() => return Ok(()),
                (&[name, piece], _) | (&[name, piece, _], Some(false)) => (name, piece),
                _ => {
                    let cause = "this line is not a name and its sequence, with spaces between";
                    return Err(input.error_at(number, cause));
                }
            };
            let row = *rows.entry(name.to_vec()).or_insert(sequences.len());
            if row == sequences.len() {
                records.start(name, number)?;
                sequences.push(Vec::new());
            }
            check_letters(input, number, &records.names[row], piece)?;
            check_length(input, number, &records.names[row], sequences[row].len() + piece.len())?;
            total += piece.len();
            check_cells(total)?;
            append_cells(&mut sequences[row], piece.iter().copied())
        })?;
        if stockholm == Some(true) && !ended && !sequences.is_empty() {
            let cause = "the closing // is missing; check that the file is not truncated";
            return Err(input.error(cause));
        }
        for sequence in sequences {
            append_cells(&mut records.letters, sequence.into_iter())?;
            records.ends.push(records.letters.len());
        }
        Ok(records)
    }
}

fn for_each_line(
    input: &InputFile,
    mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut text, mut line) = (input.lines(TABLE_LINE)?, Vec::new());
    for number in 1.. {
        line.clear();
        if text.read_until(b'\n', &mut line).map_err(|source| input.failed(source))? == 0 {
            break;
        }
        visit(number, &line)?;
    }
    Ok(())
}

/// MMseqs2 ends each of its alignments with a zero byte.
fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|&byte| byte.is_ascii_whitespace() || byte == 0).filter(|word| !word.is_empty())
}

/// A sequence that is wrapped over many lines has the limit of a single line.
fn check_length(input: &InputFile, line: usize, name: &str, length: usize) -> Result<()> {
    if length > TABLE_LINE.bytes {
        let (name, most) = (quoted(name), TABLE_LINE.bytes >> 20);
        let cause = format!("sequence {name} is longer than {most} MiB; cut out the part to model");
        return Err(input.error_at(line, cause));
    }
    Ok(())
}

fn check_letters(input: &InputFile, line: usize, name: &str, piece: &[u8]) -> Result<()> {
    let is_known = |byte: &u8| byte.is_ascii_alphabetic() || b"-.~*?".contains(byte);
    let Some(place) = piece.iter().position(|byte| !is_known(byte)) else { return Ok(()) };
    let sign = String::from_utf8_lossy(&piece[place..]).chars().next().unwrap_or_default();
    let cause = format!(
        "sequence {} holds {sign:?}, which is neither a letter nor a gap; correct or remove it",
        quoted(name)
    );
    Err(input.error_at(line, cause))
}
