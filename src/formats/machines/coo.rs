//! dimod's coordinate lists: `i j w` with any labels from 0, and `E = Σ h·x + Σ J·xᵢxⱼ`.

use super::Vartype;
use super::lines::{Lines, Triplet, is_name};
use super::quadratic::Quadratic;
use super::remark::Remark;
use crate::formats::input::InputFile;
use crate::machine::Graph;
use crate::{Result, Setting, message};
use itertools::Itertools;
use std::io::{self, Write};

/// The vartype that a comment such as `# vartype=SPIN` declares.
pub(super) fn declared(input: &InputFile, text: &str) -> Result<Option<Vartype>> {
    let mut declared = None;
    for at in memchr::memchr_iter(b'#', text.as_bytes()) {
        let comment = text[at + 1..].split(['\n', '#']).next().unwrap_or_default().to_lowercase();
        let value = comment.split_once("vartype").map(|(_, rest)| rest.trim_start());
        let Some(value) = value.and_then(|rest| rest.strip_prefix(['=', ':'])) else { continue };

        let mut words = value.split(|letter: char| !letter.is_alphabetic());
        let word = words.find(|word| !["", "vartype"].contains(word)).unwrap_or_default();
        let vartype = word.parse::<Vartype>().map_err(|error| input.error_in(text, at, error))?;
        if declared.replace(vartype).is_some_and(|earlier| earlier != vartype) {
            let cause = "an earlier line declares the other vartype; remove one";
            return Err(input.error_in(text, at, cause));
        }
    }
    Ok(declared)
}

pub(super) fn read(lines: &mut Lines, vartype: Option<Vartype>) -> Result<Quadratic> {
    let mut more = lines.advance();
    // Lists from other programs may start with `n m`, or with the names of the columns.
    let header = lines.counts::<2>(0).filter(|_| more);
    if header.is_some() || lines.cells.len() == 3 && lines.cells.iter().all(|cell| is_name(cell)) {
        more = more && lines.advance();
    }
    let mut entries = Vec::new();
    while more {
        if header.is_some_and(|[_, promised]| promised == entries.len()) {
            return Err(lines.too_many(entries.len(), "lines"));
        }
        entries.push(lines.labelled(&(0..usize::MAX), false)?);
        more = lines.advance();
    }
    if let Some([_, promised]) = header.filter(|&[_, promised]| promised > entries.len()) {
        return Err(lines.too_few(promised, entries.len(), "lines"));
    }
    let Some(vartype) = vartype else {
        let [spin, binary] = ["spin", "binary"].map(|name| Setting::Vartype.with(name));
        let cause = "this list of `i j w` does not say whether its units are ±1 or 0/1; add ";
        let hint = match header.is_some() || entries.iter().any(|([i, j], _)| i == j) {
            true => "".into(),
            false => message![
                " (a graph to cut needs ",
                Setting::Format.with("edgelist"),
                ", or `n m` as its first line)"
            ],
        };
        return Err(lines.input.error(message![cause, spin, " or ", binary, hint]));
    };

    let (labels, entries) = ranked(entries);
    Graph::check_size(labels.len(), entries.len())?;
    Ok(Quadratic::new(labels.iter().map(usize::to_string).collect(), vartype, entries))
}

/// The labels in rising order, and the entries with each label's place among them.
fn ranked(entries: Vec<([usize; 2], f64)>) -> (Vec<usize>, Vec<Triplet>) {
    let ends = || entries.iter().flat_map(|(ends, _)| *ends);
    let largest = ends().max().unwrap_or(0);
    // A lookup table is several times faster than a binary search, but needs small labels.
    let mut table = vec![0; if largest / 8 < entries.len() { largest + 1 } else { 0 }];
    let labels: Vec<usize> = if table.is_empty() {
        ends().sorted_unstable().dedup().collect()
    } else {
        ends().for_each(|label| table[label] = 1);
        let labels: Vec<usize> = table.iter().positions(|&seen| seen == 1).collect();
        labels.iter().zip(0..).for_each(|(&label, place)| table[label] = place);
        labels
    };
    let search = |label| labels.partition_point(|&other| other < label) as u32;
    let place = |label: usize| table.get(label).copied().unwrap_or_else(|| search(label));
    let entries = entries.into_iter().map(|(ends, weight)| (ends.map(place), weight)).collect();
    (labels, entries)
}

/// Whether the names would be read back as they are, and in their order.
pub(super) fn keeps(names: &[String]) -> bool {
    let label = |name: &String| name.parse::<u32>().ok().filter(|label| label.to_string() == *name);
    names.iter().all(|name| label(name).is_some())
        && names.iter().map(label).tuple_windows().all(|(a, b)| a < b)
}

pub(super) fn write(out: &mut dyn Write, problem: &Quadratic, remark: Remark) -> io::Result<()> {
    writeln!(out, "# vartype={}", problem.vartype.dimod_name())?;
    remark.write(out, '#')?;
    // A bias of zero keeps a lone unit. Weights have no exponent, since dimod skips such a line.
    problem.entries.iter().try_for_each(|(ends, weight)| {
        let [i, j] = ends.map(|end| &problem.names[end as usize]);
        writeln!(out, "{i} {j} {weight}")
    })
}
