//! A Potts model as the lines `J i j a b w` and `h i a w` of adabmDCA and bmDCA, with sites from 0:
//! `E = −Σ h(i, xᵢ) − Σ J(i, j, xᵢ, xⱼ)`.

use super::Format;
use super::lines::{Lines, whole_number};
use super::quadratic::numbered;
use crate::formats::output::replace;
use crate::formats::wording::quoted;
use crate::machine::{Alphabet, Builder, Kind, MAX_STATES, Spelling, Unit};
use crate::{Error, Machine, Message, Result};
use itertools::{Itertools, iproduct};
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

const FORM: &str = "expected `J i j a b value` or `h i a value`; put a # before a remark";

/// Whether the current line is a coupling, or the first site's field.
pub(super) fn is_in(lines: &Lines) -> bool {
    match lines.cells[..] {
        ["J" | "j", i, j, _, _, _] => whole_number(i).and(whole_number(j)).is_some(),
        // Not a hard clause of DIMACS, which would end at its 0.
        ["h" | "H", "0", _, _] => true,
        _ => false,
    }
}

/// The number of sites and the words for the states, from the fields, which are always complete.
fn survey<'a>(mut lines: Lines<'a>) -> Result<(usize, Vec<&'a str>)> {
    let (mut sites, mut words, mut seen) = (0, Vec::new(), HashSet::new());
    while lines.advance() {
        let ["h" | "H", site, word, _] = lines.cells[..] else { continue };
        let site = whole_number(site).ok_or_else(|| lines.error(FORM))?;
        if !seen.insert((site, word)) {
            return Err(lines.error("this field was given before; remove one of the two"));
        }
        sites = sites.max(site.saturating_add(1));
        if !words.contains(&word) {
            words.push(word);
        }
        if words.len() > MAX_STATES {
            return Err(lines.error(format!("a site may have at most {MAX_STATES} states")));
        }
    }
    if seen.is_empty() || Some(seen.len()) != sites.checked_mul(words.len()) {
        return Err(lines.input.error(
            "each site, from 0, needs a line `h i a value` for each state; \
             the file is truncated, or some are missing",
        ));
    }
    Ok((sites, words))
}

/// Puts the words in the order of the states, and gives their spelling.
fn spell(words: &mut [&str]) -> Result<(Spelling, Format)> {
    if words.iter().map(|word| word.parse().ok()).sorted().eq((0..words.len()).map(Some)) {
        words.sort_by_key(|word| whole_number(word));
        let protein = Alphabet::Protein.spelling();
        let is_protein = words.len() == protein.words().len();
        let spelling = if is_protein { protein } else { Spelling::categorical(words.to_vec())? };
        return Ok((spelling, Format::BmDca));
    }
    let letters = || words.iter().map(|word| word.to_uppercase()).sorted();
    let standard = [Alphabet::Protein, Alphabet::Rna, Alphabet::Dna].map(Alphabet::spelling);
    let spelling = standard.into_iter().find(|spelling| letters().eq(spelling.words().to_vec()));
    let spelling = spelling.map_or_else(|| Spelling::categorical(words.to_vec()), Ok)?;
    words.sort_by_key(|word| spelling.state_of(word));
    Ok((spelling, Format::AdabmDca))
}

pub(super) fn read(mut lines: Lines) -> Result<(Machine, Format)> {
    let (sites, mut words) = survey(lines.clone())?;
    let (spelling, format) = spell(&mut words)?;
    let slot = |lines: &Lines, site: &str, word: &str| {
        let site = whole_number(site).filter(|&site| site < sites).ok_or_else(|| {
            let cause = "has no `h` lines; the file is truncated, or the site is wrong";
            lines.error(format!("site {} {cause}", quoted(site)))
        })?;
        let state = words.iter().position(|&own| own == word).ok_or_else(|| {
            lines.error(format!("the state {} is in no `h` line; correct it", quoted(word)))
        })?;
        Ok((site * words.len() + state) as u32)
    };
    let mut builder = Builder::new(Unit::numbered(sites, &spelling));
    while lines.advance() {
        match lines.cells[..] {
            ["J" | "j", i, j, a, b, weight] => {
                builder.add(&[slot(&lines, i, a)?, slot(&lines, j, b)?], lines.weight(weight)?);
            }
            ["h" | "H", i, a, weight] => {
                builder.add(&[slot(&lines, i, a)?], lines.weight(weight)?);
            }
            _ => return Err(lines.error(FORM)),
        }
    }
    lines.check_points()?;
    Ok((builder.build()?, format))
}

/// The word that the file has for each state.
fn written_words(machine: &Machine, format: Format) -> Result<Vec<String>> {
    let units = machine.units();
    let is_site =
        |unit: &Unit| unit.is_categorical() && !unit.hidden && unit.spelling == units[0].spelling;
    if units.is_empty() || !units.iter().all(is_site) || !machine.graph().is_pairwise() {
        return Err(Error::invalid(format!(
            "the {format} format holds only pairs of visible categorical units that all have the \
             same states; write this machine as .safetensors or .json"
        )));
    }
    let words = units[0].spelling.words();
    let is_letter = |word: &String| {
        word.len() == 1
            && word.bytes().all(|byte| byte.is_ascii_alphabetic() || b"-.*".contains(&byte))
    };
    let keeps_letters = format == Format::AdabmDca && words.iter().all(is_letter);
    Ok(if keeps_letters { words.to_vec() } else { numbered(0..words.len()) })
}

pub(super) fn write(path: &Path, machine: &Machine, format: Format) -> Result<Vec<Message>> {
    let words = written_words(machine, format)?;
    replace(path, |out| {
        write_couplings(out, machine, &words, format == Format::BmDca)?;
        for (slot, bias) in machine.biases().iter().enumerate() {
            let (site, state) = (slot / words.len(), slot % words.len());
            // The first site is always in some state, so its fields can carry the offset.
            let field = if site == 0 { bias - machine.offset() } else { *bias };
            writeln!(out, "h {site} {} {field:?}", words[state])?;
        }
        Ok(())
    })?;
    let (units, mut notes) = (machine.units(), Vec::new());
    if !units.iter().map(|unit| &unit.name).eq(&numbered(1..units.len() + 1)) {
        notes.push("the units keep their order, but lose their names".into());
    }
    if units[0].kind() == Kind::Ordered {
        notes.push(
            "ordered units are written like categorical ones, and will be read as such".into(),
        );
    }
    if words != units[0].spelling.words() {
        let states = units[0].spelling.words().join(" ");
        notes.push(format!("the states {states} are numbered from 0").into());
    }
    Ok(notes)
}

/// bmDCA finds the number of sites by counting lines, so it needs `every` coupling.
fn write_couplings(
    out: &mut dyn Write,
    machine: &Machine,
    words: &[String],
    every: bool,
) -> io::Result<()> {
    let (sites, states) = (machine.units().len(), words.len());
    let mut lines = Vec::new();
    machine.graph().for_each_term(|term, slots| {
        if let &[a, b] = slots {
            let [i, a, j, b] =
                [a / states as u32, a % states as u32, b / states as u32, b % states as u32];
            lines.push((([i, j], [a as u8, b as u8]), term as u32));
        }
    });
    lines.sort_unstable();
    let mut line = |([i, j], [a, b]): ([u32; 2], [u8; 2]), weight: f64| {
        writeln!(out, "J {i} {j} {} {} {weight:?}", words[usize::from(a)], words[usize::from(b)])
    };
    let sums = lines.chunk_by(|a, b| a.0 == b.0).map(|run| {
        (run[0].0, run.iter().map(|&(_, term)| machine.weights()[term as usize]).sum::<f64>())
    });
    let mut sums = sums.peekable();
    if !every {
        return sums.try_for_each(|(key, weight)| line(key, weight));
    }
    let pairs = (0..sites as u32).flat_map(|i| (i + 1..sites as u32).map(move |j| [i, j]));
    let mut keys =
        iproduct!(pairs, 0..states as u8, 0..states as u8).map(|(ij, a, b)| (ij, [a, b]));
    keys.try_for_each(|key| line(key, sums.next_if(|sum| sum.0 == key).map_or(0.0, |sum| sum.1)))
}
