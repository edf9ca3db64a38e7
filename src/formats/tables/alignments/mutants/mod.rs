//! Lists of mutants, as codes or as full-length sequences, turned into changes of a machine's sites.

mod codes;
mod list;
mod wild_type;

use crate::formats::input::{InputFile, with_path};
use crate::formats::tables::{TableOptions, TableReader, counted, listed, quoted};
use crate::machine::Alphabet;
use crate::{Error, Machine, Message, Result, Setting, message};
use codes::{Code, Substitution};
use itertools::Itertools;
use list::Entry;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use wild_type::{Numbering, Residue, WildType};

/// An offset is suggested if it makes the letters at so many places right, and none wrong.
const TELLING_PLACES: usize = 5;

/// Mutants of one sequence.
#[derive(Clone, Debug)]
pub enum MutantList {
    /// A list or a table with codes such as `A24G:K30R`, or a FASTA file.
    File(PathBuf),
    /// Each one's name, and its code or its full-length sequence.
    Named(Vec<(String, String)>),
}

impl From<PathBuf> for MutantList {
    fn from(path: PathBuf) -> Self {
        Self::File(path)
    }
}

/// Why a machine cannot score a mutant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Unscored {
    LeftOut,
    NoState,
    Indel,
    Blank,
}

/// The visible units that change, each with its new state.
type Changes = std::result::Result<Vec<(usize, u8)>, Unscored>;

/// The mutants of a list, in its order.
pub(crate) struct Mutants {
    pub names: Vec<String>,
    /// Each one's sites, counted among the visible units, with their new states; or nothing, if the
    /// machine cannot score it.
    pub changes: Vec<Option<Vec<(usize, u8)>>>,
    pub notes: Vec<Message>,
    pub warnings: Vec<Message>,
}

/// The name and the letters of a sequence of an alignment, as they are written.
pub(crate) fn written_sequence(
    path: &Path,
    row: usize,
    machine: &Machine,
) -> Result<Option<(String, Vec<u8>)>> {
    let options = TableOptions::default();
    let all =
        list::sequences(&InputFile::open(path)?, &mut TableReader::new(&options, Some(machine)))?;
    Ok(all.and_then(|all| Some((all.names.get(row)?.clone(), all.sequence(row).to_vec()))))
}

impl MutantList {
    pub(crate) fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// Reads mutants of a row of the visible units. Its [written form](written_sequence) gives the
    /// residues that are no sites, and its own numbering. `offset` is added to the codes' numbers.
    pub(crate) fn read(
        &self,
        machine: &Machine,
        row: &[u8],
        written: Option<(&str, &[u8])>,
        offset: i64,
    ) -> Result<Mutants> {
        let alphabet = Alphabet::of(machine.units()).ok_or_else(|| {
            let cause = " is for a machine of sequences; score this one's rows, and subtract";
            Error::invalid(message![Setting::Mutants, cause])
        })?;
        let options = TableOptions::default();
        let mut reader = TableReader::new(&options, Some(machine));
        let entry = |(name, text): &(String, String)| Entry {
            name: name.clone(),
            text: text.trim().into(),
            line: None,
        };
        let entries = match self {
            Self::File(path) => list::read(&InputFile::open(path)?, &mut reader)
                .map_err(|error| with_path(error, path))?,
            Self::Named(named) => named.iter().map(entry).collect(),
        };
        let wild_type = WildType::new(machine, alphabet, row, written);
        let matcher = Matcher { path: self.path(), entries: &entries, wild_type, offset };
        let changes = matcher.changes(&mut reader.notes)?;
        let warnings = matcher.unscored(&changes);
        if !changes.iter().any(Changes::is_ok) {
            let cause = warnings.into_iter().next().unwrap_or("there are no mutants".into());
            return Err(matcher.fault(None, cause));
        }
        Ok(Mutants {
            names: entries.into_iter().map(|entry| entry.name).collect(),
            changes: changes.into_iter().map(Changes::ok).collect(),
            notes: reader.notes,
            warnings,
        })
    }
}

/// Sets the entries of a list against the wild type.
struct Matcher<'a> {
    path: Option<&'a Path>,
    entries: &'a [Entry],
    wild_type: WildType,
    offset: i64,
}

impl Matcher<'_> {
    fn changes(&self, notes: &mut Vec<Message>) -> Result<Vec<Changes>> {
        let codes = self.entries.iter().map(|entry| Code::parse(&entry.text)).collect_vec();
        let substitutions = codes.iter().filter_map(|code| match code {
            Some(Code::Substitutions(own)) => Some(own),
            _ => None,
        });
        let claims =
            substitutions.flatten().map(|own| (own.number, own.from)).unique().collect_vec();
        let numbering = self.numbering(&claims)?;
        if self.wild_type.numberings.len() > 1 && !claims.is_empty() {
            notes.push(format!("The mutants are numbered {}.", numbering.description).into());
        }
        let mut layouts = BTreeMap::new();
        let changes = |(entry, code): (&Entry, &Option<Code>)| match code {
            Some(Code::Substitutions(own)) => self
                .of_code(own, numbering, &claims)
                .map_err(|cause| self.fault(Some(entry), cause)),
            Some(Code::Indel) => Ok(Err(Unscored::Indel)),
            None if ["", "NA", "nan"].contains(&&*entry.text) => Ok(Err(Unscored::Blank)),
            None => self.of_sequence(entry, &mut layouts),
        };
        self.entries.iter().zip(&codes).map(changes).collect()
    }

    /// How many of the codes' first letters, each at its number, are right and how many are wrong.
    fn tally(&self, claims: &[(i64, u8)], numbering: &Numbering, offset: i64) -> [usize; 2] {
        let mut tally = [0, 0];
        for (number, letter) in claims {
            if let Some(own) = numbering.residues.get(&number.saturating_add(offset)) {
                tally[usize::from(!self.wild_type.is_same(own.letter, *letter))] += 1;
            }
        }
        tally
    }

    /// The numbering in which most first letters are right, or else in which most numbers are residues.
    fn numbering(&self, claims: &[(i64, u8)]) -> Result<&Numbering> {
        let all = &self.wild_type.numberings;
        let best = all.iter().max_set_by_key(|own| self.tally(claims, own, self.offset));
        if let [a, b] = best[..]
            && self.tally(claims, a, self.offset)[0] == claims.len()
            && claims.iter().any(|(number, _)| {
                let [a, b] =
                    [a, b].map(|own| own.residues.get(&number.saturating_add(self.offset)));
                a != b
            })
        {
            let cause = format!(
                "the codes could be numbered {}, or {}; list more mutants, or give full-length ones",
                a.description, b.description
            );
            return Err(self.fault(None, cause));
        }
        Ok(best[0])
    }

    /// Names the offset that would make the list right, if there is one.
    fn remedy(&self, claims: &[(i64, u8)]) -> Message {
        let some = &claims[..claims.len().min(1000)];
        let fitting = self.wild_type.numberings.iter().find_map(|numbering| {
            let middle = some[some.len() / 2].0;
            numbering.residues.keys().map(|number| number - middle).find(|&offset| {
                let [right, wrong] = self.tally(some, numbering, offset);
                wrong == 0 && right >= TELLING_PLACES.max(some.len() / 2) && offset != self.offset
            })
        });
        match fitting {
            Some(offset) => message!["; the list fits with ", Setting::Offset.with(offset)],
            None => {
                message!["; correct it or, if the list counts otherwise, give ", Setting::Offset]
            }
        }
    }

    fn of_code(
        &self,
        substitutions: &[Substitution],
        numbering: &Numbering,
        claims: &[(i64, u8)],
    ) -> std::result::Result<Changes, Message> {
        if let Some(number) = substitutions.iter().map(|own| own.number).duplicates().next() {
            return Err(format!("changes residue {number} twice; keep one of the changes").into());
        }
        let mut changes = Vec::new();
        for &Substitution { from, number, to } in substitutions {
            let number = number.saturating_add(self.offset);
            let cause = match numbering.residues.get(&number) {
                Some(&own) if self.wild_type.is_same(own.letter, from) => {
                    changes.push((own, to));
                    continue;
                }
                None if numbering.is_partial => {
                    changes.push((Residue { letter: from, site: None }, to));
                    continue;
                }
                Some(own) => {
                    let [from, own] = [from, own.letter].map(char::from);
                    format!("has {from} at {number}, where the sequence has {own}")
                }
                None => {
                    let ends = numbering.residues.keys().minmax().into_option();
                    let (first, last) = ends.unwrap_or((&0, &0));
                    format!("changes residue {number}, but the sequence has {first} to {last}")
                }
            };
            return Err(message![cause, self.remedy(claims)]);
        }
        let is_foreign = |to: u8| !self.wild_type.is_state(to) && !b"*XNBZJUO".contains(&to);
        match changes.iter().find(|change| is_foreign(change.1)) {
            Some(&(_, to)) => {
                Err(format!("has {}, which no site takes; correct it", to as char).into())
            }
            None => Ok(self.differences(changes)),
        }
    }

    /// `placed` keeps the layouts of lengths that the wild type does not have.
    fn of_sequence(
        &self,
        entry: &Entry,
        placed: &mut BTreeMap<usize, Option<Vec<Residue>>>,
    ) -> Result<Changes> {
        let wild_type = &self.wild_type;
        let is_letter = |&sign: &u8| {
            sign.is_ascii_alphabetic() || wild_type.is_state(sign) || b"*?".contains(&sign)
        };
        let mut letters = entry.text.as_bytes();
        if !letters.iter().all(is_letter) {
            let cause = "is neither a code such as A24G:K30R nor a sequence; correct or remove it";
            return Err(self.fault(Some(entry), cause));
        }
        let fitting =
            |length: usize| wild_type.layouts.iter().filter(move |own| own.len() == length);
        // A translation may end with its stop.
        if let [body @ .., b'*'] = letters
            && fitting(body.len()).next().is_some()
        {
            letters = body;
        }
        let agreement = |layout: &&Vec<Residue>| {
            Reverse(
                layout
                    .iter()
                    .zip(letters)
                    .filter(|(own, new)| wild_type.is_same(own.letter, **new))
                    .count(),
            )
        };
        let layout = fitting(letters.len()).min_by_key(agreement).or_else(|| {
            placed.entry(letters.len()).or_insert_with(|| self.usual_layout(letters.len())).as_ref()
        });
        let Some(layout) = layout else {
            let lengths = wild_type.layouts.iter().map(Vec::len).unique().join(" or ");
            let cause = format!(
                "has {}, but the sequence has {lengths}; write a deletion as -, and leave out \
                 insertions",
                counted(letters.len(), "letter")
            );
            return Err(self.fault(Some(entry), cause));
        };
        Ok(self.differences(layout.iter().copied().zip(letters.iter().copied())))
    }

    /// The layout of the sequences of some length. Outside the sites, the commonest letter among
    /// them stands for the wild type's.
    fn usual_layout(&self, length: usize) -> Option<Vec<Residue>> {
        let all = self.entries.iter().map(|entry| entry.text.as_bytes());
        let all = all.filter(|letters| letters.len() == length).take(1000).collect_vec();
        let commonest = |at: usize| {
            let runs = all.iter().map(|letters| letters[at]).sorted().dedup_with_count();
            runs.max().map_or(b'?', |(_, letter)| letter)
        };
        let mut layout = self.wild_type.placed(&(0..length).map(commonest).collect_vec())?;
        let sites = self.wild_type.layouts.last()?;
        layout.iter_mut().for_each(|own| *own = own.site.map_or(*own, |site| sites[site]));
        Some(layout)
    }

    /// From residues, each with its letter in the mutant.
    fn differences(&self, letters: impl IntoIterator<Item = (Residue, u8)>) -> Changes {
        let wild_type = &self.wild_type;
        let differs = |&(own, new): &(Residue, u8)| {
            !wild_type.is_same(own.letter, new) || wild_type.is_state(own.letter) && new == b'*'
        };
        let change = |(own, new): (Residue, u8)| match own.site {
            None => Err(Unscored::LeftOut),
            Some(site) if wild_type.is_state(own.letter) && wild_type.is_state(new) => {
                Ok((site, wild_type.states[usize::from(new)]))
            }
            Some(_) => Err(Unscored::NoState),
        };
        letters.into_iter().filter(differs).map(change).collect()
    }

    /// A warning for each reason that left mutants without a score.
    fn unscored(&self, changes: &[Changes]) -> Vec<Message> {
        let mut names: BTreeMap<Unscored, Vec<&str>> = BTreeMap::new();
        for (entry, changes) in self.entries.iter().zip(changes) {
            if let &Err(reason) = changes {
                names.entry(reason).or_default().push(&entry.name);
            }
        }
        let warning = |(reason, names): (Unscored, Vec<&str>)| {
            let (count, names) = (counted(names.len(), "mutant"), listed(names));
            let reason = match reason {
                Unscored::LeftOut => format!("at residues that the alignment left out: {names}"),
                Unscored::NoState => format!("with a stop or an unknown letter: {names}"),
                Unscored::Indel => format!("with an insertion or a longer deletion: {names}"),
                Unscored::Blank => "with an empty cell; write WT for the sequence itself".into(),
            };
            format!("there is no score for {count} {reason}").into()
        };
        names.into_iter().map(warning).collect()
    }

    /// An error in the list, or in a mutant, whose name then begins it.
    fn fault(&self, entry: Option<&Entry>, cause: impl Into<Message>) -> Error {
        let name = entry.map(|entry| format!("mutant {} ", quoted(&entry.name)));
        let cause = message![name.unwrap_or_default(), cause];
        match self.path {
            Some(path) => Error::content(path, entry.and_then(|entry| entry.line), cause),
            None => Error::invalid(cause),
        }
    }
}
