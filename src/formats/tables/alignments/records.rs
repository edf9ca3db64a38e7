//! The named sequences of a FASTA, A2M, A3M, Stockholm, Clustal or bare file, as they are written.

use super::dialect::{
    Dialect, LONGER_THAN_WORDS, is_comment, is_letter, is_stockholm, piece, words,
};
use crate::formats::bounds::TABLE_LINE;
use crate::formats::input::InputFile;
use crate::formats::tables::{append_cells, check_cells, quoted};
use crate::machine::Alphabet;
use crate::{Error, Message, Result, Setting, memory, message};
use std::collections::HashMap;
use std::io::BufRead;

const MAX_SEQUENCES: usize = 5_000_000;
const SECOND_ALIGNMENT: &str = "a second alignment starts here; give each a file of its own";
/// Records in which HH-suite keeps secondary structure and the like.
const ANNOTATIONS: [&str; 6] = ["ss_dssp", "ss_pred", "ss_conf", "sa_dssp", "aa_dssp", "aa_pred"];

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
    /// The alphabet that the user or the machine gives, which may have more than letters.
    known: Option<Alphabet>,
}

impl Alignment {
    pub fn read(
        input: &InputFile,
        dialect: Dialect,
        known: Option<Alphabet>,
        notes: &mut Vec<Message>,
    ) -> Result<Self> {
        let mut records = Self { known, ..Self::default() };
        match dialect {
            Dialect::Fasta => records.read_fasta(input, notes)?,
            Dialect::Blocks => records.read_blocks(input)?,
            Dialect::Bare => records.read_bare(input)?,
        }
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
        memory::reserve(&mut self.names, 1)?;
        self.names.push(match name {
            [] => (self.names.len() + 1).to_string(),
            name => String::from_utf8_lossy(name).into_owned(),
        });
        self.lines.push(line);
        Ok(())
    }

    fn check_letters(
        &self,
        input: &InputFile,
        line: usize,
        row: usize,
        piece: &[u8],
    ) -> Result<()> {
        let odd = piece.iter().position(|&byte| !is_letter(byte, self.known));
        let Some(place) = odd else { return Ok(()) };
        let sign = String::from_utf8_lossy(&piece[place..]).chars().next().unwrap_or_default();
        let cause = format!(
            "sequence {} holds {sign:?}, which is neither a letter nor a gap; correct or remove it",
            quoted(&self.names[row])
        );
        let other = message![", or list all the letters with ", Setting::Alphabet];
        let other = if sign.is_ascii_digit() { other } else { Message::default() };
        Err(input.error_at(line, message![cause, other]))
    }

    /// Adds a line's letters to the last sequence.
    fn extend(&mut self, input: &InputFile, number: usize, line: &[u8]) -> Result<()> {
        let Some(row) = self.names.len().checked_sub(1) else { return Ok(()) };
        for piece in words(line) {
            self.check_letters(input, number, row, piece)?;
            append_cells(&mut self.letters, piece.iter().copied())?;
        }
        self.ends.truncate(row);
        self.ends.push(self.letters.len());
        check_length(input, number, &self.names[row], self.span(row).len())
    }

    fn read_bare(&mut self, input: &InputFile) -> Result<()> {
        for_each_line(input, |number, line| match words(line).next() {
            Some(word) if !is_comment(word) => {
                self.start(b"", number).and_then(|()| self.extend(input, number, line))
            }
            _ => Ok(()),
        })
    }

    fn read_fasta(&mut self, input: &InputFile, notes: &mut Vec<Message>) -> Result<()> {
        let (mut annotations, mut skipping) = (Vec::new(), false);
        for_each_line(input, |number, line| {
            // ColabFold joins the hits from several databases, each part after a zero byte.
            let zeros = line.iter().take_while(|&&byte| byte == 0).count();
            match line[zeros..].trim_ascii() {
                [b'>', title @ ..] => {
                    let name = words(title).next().unwrap_or_default();
                    let query = self.names.first().filter(|_| zeros > 0);
                    if query.is_some_and(|query| query.as_bytes() != name) {
                        return Err(input.error_at(number, SECOND_ALIGNMENT));
                    }
                    let annotation = ANNOTATIONS.iter().find(|known| known.as_bytes() == name);
                    skipping = annotation.is_some();
                    annotations.extend(annotation.filter(|&name| !annotations.contains(name)));
                    if !skipping {
                        self.start(name, number)?;
                        self.ends.push(self.letters.len());
                    }
                    Ok(())
                }
                line if skipping || is_comment(line) => Ok(()),
                line => self.extend(input, number, line),
            }
        })?;
        if !annotations.is_empty() {
            notes.push(
                format!("Left out {}: annotation, not sequence.", annotations.join(", ")).into(),
            );
        }
        Ok(())
    }

    fn read_blocks(&mut self, input: &InputFile) -> Result<()> {
        let mut sequences = Vec::<Vec<u8>>::new();
        let (mut rows, mut total) = (HashMap::new(), 0);
        let (mut stockholm, mut ended) = (None, false);
        for_each_line(input, |number, line| {
            let cells: Vec<&[u8]> = words(line).take(4).collect();
            if stockholm.is_none() && is_stockholm(line) {
                stockholm = Some(true);
            } else if stockholm.is_none() && cells.first().is_some_and(|word| !is_comment(word)) {
                stockholm = Some(false);
                if piece(line, self.known).is_none_or(|piece| piece.len() < LONGER_THAN_WORDS) {
                    // This is the banner.
                    return Ok(());
                }
            }
            let (name, piece) = match (&cells[..], stockholm) {
                ([], _) | (_, None) => return Ok(()),
                _ if ended => return Err(input.error_at(number, SECOND_ALIGNMENT)),
                ([b"//"], _) => {
                    ended = true;
                    return Ok(());
                }
                ([b"#=GC", b"RF", marks], _) => {
                    return append_cells(&mut self.reference, marks.iter().copied());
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
                self.start(name, number)?;
                sequences.push(Vec::new());
            }
            self.check_letters(input, number, row, piece)?;
            check_length(input, number, &self.names[row], sequences[row].len() + piece.len())?;
            total += piece.len();
            check_cells(total)?;
            append_cells(&mut sequences[row], piece.iter().copied())
        })?;
        if stockholm == Some(true) && !ended && !sequences.is_empty() {
            let cause = "the closing // is missing; check that the file is not truncated";
            return Err(input.error(cause));
        }
        for sequence in sequences {
            append_cells(&mut self.letters, sequence.into_iter())?;
            self.ends.push(self.letters.len());
        }
        Ok(())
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

/// A sequence that is wrapped over many lines has the limit of a single line.
fn check_length(input: &InputFile, line: usize, name: &str, length: usize) -> Result<()> {
    if length > TABLE_LINE.bytes {
        let (name, most) = (quoted(name), TABLE_LINE.bytes >> 20);
        let cause = format!("sequence {name} is longer than {most} MiB; cut out the part to model");
        return Err(input.error_at(line, cause));
    }
    Ok(())
}
