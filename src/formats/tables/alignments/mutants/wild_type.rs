//! The sequence that is mutated: how its residues are numbered, and which of them are sites.

use super::super::dialect::MARKS;
use super::super::letters;
use super::super::placement::place;
use super::super::sites::{counting, residue_range, stored_columns};
use crate::machine::Alphabet;
use crate::{Machine, UNKNOWN};
use itertools::Itertools;
use std::collections::BTreeMap;

/// A place in a sequence.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Residue {
    /// In capitals.
    pub letter: u8,
    /// Which of the machine's visible units it is, unless the alignment left it out.
    pub site: Option<usize>,
}

/// What the numbers in codes refer to.
pub(super) struct Numbering {
    pub residues: BTreeMap<i64, Residue>,
    /// Whether the whole sequence may have further residues.
    pub is_partial: bool,
    pub description: &'static str,
}

pub(super) struct WildType {
    /// The state for each letter.
    pub states: [u8; 256],
    /// The ways in which the sequence may be written out: as its file has it, without its gaps, and
    /// as the sites alone.
    pub layouts: Vec<Vec<Residue>>,
    /// One, or its own and that of the machine's sites.
    pub numberings: Vec<Numbering>,
    /// The sites' letters, and their distances along the whole sequence.
    sites: Vec<(u8, i64)>,
    /// The log odds of a letter that agrees.
    agreement: f64,
}

impl WildType {
    /// From a row of the visible units and, if they are known, its name and letters in its file.
    pub fn new(
        machine: &Machine,
        alphabet: Alphabet,
        row: &[u8],
        written: Option<(&str, &[u8])>,
    ) -> Self {
        let letter =
            |&state: &u8| *alphabet.letters().as_bytes().get(usize::from(state)).unwrap_or(&b'?');
        let names =
            machine.units().iter().filter(|unit| !unit.hidden).map(|unit| unit.name.parse());
        let numbers = names.try_collect().unwrap_or_else(|_| (1..=row.len() as i64).collect_vec());
        let residue = |(site, state)| Residue { letter: letter(state), site: Some(site) };
        let sites = row.iter().enumerate().map(residue).collect_vec();
        let focus = machine.origin.preprocessing.focus.as_deref();
        let mut this = Self {
            states: letters::states(alphabet),
            numberings: vec![Numbering {
                residues: numbers.iter().copied().zip(sites.iter().copied()).collect(),
                is_partial: focus.is_some(),
                description: "as the machine's sites are",
            }],
            layouts: vec![sites],
            sites: row.iter().map(letter).zip(numbers).collect(),
            agreement: ((alphabet.letters().len() - 1) as f64).ln(),
        };
        if let Some((name, letters)) = written
            && let Some(layout) = this.aligned(machine, letters).or_else(|| this.placed(letters))
        {
            this.add(layout, residue_range(name), focus.and_then(residue_range).is_some());
        }
        this
    }

    /// Takes the sequence as its file has it, whose name may give the numbers of its ends.
    fn add(&mut self, layout: Vec<Residue>, range: Option<(i64, i64)>, is_of_a_part: bool) {
        let is_residue = |own: &Residue| own.letter == b'?' || !MARKS.contains(&own.letter);
        let whole = layout.iter().copied().filter(is_residue).collect_vec();
        let (first, step) = counting(range);
        let numbered = |first: i64| (0..).map(move |at| first + step * at).zip(whole.clone());
        let own = Numbering {
            residues: numbered(first).collect(),
            is_partial: range.is_some(),
            description: "along the sequence's own residues",
        };
        let shifts = numbered(0).filter_map(|(at, own)| Some(self.sites[own.site?].1 - at));
        if let Ok(shift) = shifts.dedup().exactly_one() {
            self.numberings[0].residues.extend(numbered(shift));
            self.numberings[0].is_partial = is_of_a_part || range.is_some();
            self.numberings.splice(0..0, (shift != first).then_some(own));
        } else {
            self.numberings.insert(0, own);
        }
        if whole.iter().filter(|own| own.site.is_some()).count() == self.sites.len() {
            let places = whole.iter().zip(0..).filter_map(|(own, at)| Some((own.site?, at)));
            places.for_each(|(site, at)| self.sites[site].1 = at);
        }
        self.layouts.splice(0..0, [layout, whole]);
    }

    /// The layout of a row of an alignment, whose inserts are dots or in lower case.
    fn aligned(&self, machine: &Machine, letters: &[u8]) -> Option<Vec<Residue>> {
        let has_capitals = letters.iter().any(u8::is_ascii_uppercase);
        let is_insert = |own: &u8| has_capitals && own.is_ascii_lowercase() || *own == b'.';
        let matches = letters.iter().positions(|own| !is_insert(own)).collect_vec();
        let kept = machine.origin.preprocessing.columns.as_ref();
        [matches, (0..letters.len()).collect()].into_iter().find_map(|columns| {
            let places = match kept.and_then(|kept| stored_columns(kept, columns.len())) {
                Some(kept) => kept.into_iter().map(|column| columns[column]).collect(),
                None => columns,
            };
            let agrees = |(&at, site): (&usize, &(u8, i64))| self.is_same(letters[at], site.0);
            (places.len() == self.sites.len() && places.iter().zip(&self.sites).all(agrees))
                .then(|| layout(letters, &places))
        })
    }

    /// The layout of a full-length sequence that is like the wild type.
    pub fn placed(&self, letters: &[u8]) -> Option<Vec<Residue>> {
        let numbers = self.sites.iter().map(|site| site.1).collect_vec();
        let log_odds = |site: usize, letter: u8| match self.is_same(letter, self.sites[site].0) {
            true => self.agreement,
            false => -2.0,
        };
        Some(layout(letters, &place(letters, &numbers, log_odds)?))
    }

    /// Whether two letters mean the same, as `t` and `U` do in RNA.
    pub fn is_same(&self, a: u8, b: u8) -> bool {
        self.states[usize::from(a)] == self.states[usize::from(b)]
    }

    /// Whether a letter is a residue or a gap, and not a stop or a letter such as `X`.
    pub fn is_state(&self, letter: u8) -> bool {
        self.states[usize::from(letter)] != UNKNOWN && !(letter == b'*' && self.is_same(b'*', b'-'))
    }
}

fn layout(letters: &[u8], places: &[usize]) -> Vec<Residue> {
    let residue = |letter: &u8| Residue { letter: letter.to_ascii_uppercase(), site: None };
    let mut layout = letters.iter().map(residue).collect_vec();
    places.iter().enumerate().for_each(|(site, &at)| layout[at].site = Some(site));
    layout
}
