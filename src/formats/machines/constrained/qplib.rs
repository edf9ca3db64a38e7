//! QPLIB's own format (Furini et al. 2019, appendix B), whose parts are told by their order alone.

use super::{Number, add_objective, add_term};
use crate::formats::input::InputFile;
use crate::formats::wording::quoted;
use crate::machine::{Constraint, Domain, Graph, Model, Polynomial, Sense, VariableId};
use crate::{Error, Result, memory};
use itertools::Itertools;

struct QplibReader<'a> {
    input: &'a InputFile,
    lines: std::str::Lines<'a>,
    number: usize,
}

impl<'a> QplibReader<'a> {
    fn error(&self, cause: String) -> Error {
        self.input.error_at(self.number, cause)
    }

    /// The first words of the next line. Any others are a remark.
    fn words<const COUNT: usize>(&mut self, what: &str) -> Result<[&'a str; COUNT]> {
        let is_filled = |line: &&str| !line.is_empty() && !line.starts_with(['#', '%', '!']);
        let line = self.lines.by_ref().inspect(|_| self.number += 1).map(str::trim).find(is_filled);
        let line = line.ok_or_else(|| {
            self.error(format!("expected {what}, but the file ends; it may be truncated"))
        })?;
        let words = line.split('#').next().unwrap_or_default().split_whitespace().next_array();
        words.ok_or_else(|| self.misfit(what, line))
    }

    fn misfit(&self, what: &str, found: &str) -> Error {
        self.error(format!(
            "expected {what}, but found {}; correct it, or the count above",
            quoted(found)
        ))
    }

    fn count(&mut self, what: &str) -> Result<usize> {
        let what = format!("the number of {what}");
        let [word] = self.words(&what)?;
        word.parse().map_err(|_| self.misfit(&what, word))
    }

    fn value(&mut self, what: &str) -> Result<Number> {
        let [word] = self.words(what)?;
        Number::parse(word).map_err(|cause| self.error(cause))
    }

    /// A count, then lines of places from 1 within `sizes`, and a last word.
    fn list<const WORDS: usize>(
        &mut self,
        what: &str,
        sizes: &[usize],
        mut visit: impl FnMut([usize; WORDS], &'a str) -> std::result::Result<(), String>,
    ) -> Result<()> {
        let one = format!("one of the {what}");
        for _ in 0..self.count(what)? {
            let (words, mut places) = (self.words::<WORDS>(&one)?, [0; WORDS]);
            for (at, &size) in sizes.iter().enumerate() {
                let place = words[at].parse().ok().filter(|place| (1..=size).contains(place));
                places[at] = place
                    .ok_or_else(|| self.misfit(&format!("an index from 1 to {size}"), words[at]))?
                    - 1;
            }
            visit(places, words[WORDS - 1]).map_err(|cause| self.error(cause))?;
        }
        Ok(())
    }

    /// A default, and a list of the others.
    fn vector(&mut self, what: &str, size: usize) -> Result<Vec<Number>> {
        let mut values = vec![self.value(&format!("the default of the {what}"))?; size];
        self.list(what, &[size], |[at, _], word| Number::parse(word).map(|own| values[at] = own))?;
        Ok(values)
    }

    /// The letters for the objective, the variables and the constraints; and the sense.
    fn start(input: &'a InputFile, text: &'a str) -> Result<(Self, [u8; 3], Sense)> {
        let mut reader = Self { input, lines: text.lines(), number: 0 };
        reader.words::<1>("the problem's name")?;
        let what = "the problem's type, such as QBL";
        let [word] = reader.words(what)?;
        let letters = match *word.to_uppercase().as_bytes() {
            [a, b, c]
                if b"LDCQ".contains(&a) && b"CBMIG".contains(&b) && b"NBLDCQ".contains(&c) =>
            {
                [a, b, c]
            }
            _ => return Err(reader.misfit(what, word)),
        };
        let what = "minimize or maximize";
        let [word] = reader.words(what)?;
        match &*word.to_lowercase() {
            "minimize" | "minimise" => Ok((reader, letters, Sense::Minimise)),
            "maximize" | "maximise" => Ok((reader, letters, Sense::Maximise)),
            _ => Err(reader.misfit(what, word)),
        }
    }
}

pub(in crate::formats::machines) fn is_in(input: &InputFile, text: &str) -> bool {
    QplibReader::start(input, text).is_ok()
}

pub(in crate::formats::machines) fn read(input: &InputFile, text: &str) -> Result<Model> {
    let (mut reader, [objective, variables, constraints], sense) = QplibReader::start(input, text)?;
    let has_rows = !b"NB".contains(&constraints);
    let n = reader.count("variables")?;
    let m = if has_rows { reader.count("constraints")? } else { 0 };
    Graph::check_size(n, m)?;
    memory::check_reading(400.0 * (n + m) as f64)?;
    let mut model = Model::new(sense);
    let domain = match variables {
        b'B' => Domain::Binary,
        b'I' => Domain::Integer,
        _ => Domain::Continuous,
    };
    let x: Vec<VariableId> =
        (1..=n).map(|own| model.add_variable(format!("x{own}"), domain, [None; 2])).collect();
    let blank =
        |own| Constraint::new(format!("constraint {own}"), Polynomial::default(), [None; 2]);
    model.constraints = (1..=m).map(blank).collect();

    // Each Q is a lower triangle itself, not half of a symmetric matrix, and counts as ½ xᵀQx.
    let half = |word| Number::parse(word).map(|own| own.times(0.5));
    if objective != b'L' {
        reader.list("quadratic terms in the objective", &[n, n], |[i, j, _], word| {
            half(word).map(|own| add_objective(&mut model, &[x[i], x[j]], own))
        })?;
    }
    for (&id, number) in x.iter().zip(reader.vector("linear terms in the objective", n)?) {
        add_objective(&mut model, &[id], number);
    }
    add_objective(&mut model, &[], reader.value("the objective's constant")?);
    let rows = &mut model.constraints;
    if b"DCQ".contains(&constraints) {
        reader.list("quadratic terms in constraints", &[m, n, n], |[row, i, j, _], word| {
            add_term(&mut rows[row].sum, &[x[i], x[j]], half(word)?)
        })?;
    }
    if has_rows {
        reader.list("linear terms in constraints", &[m, n], |[row, i, _], word| {
            add_term(&mut rows[row].sum, &[x[i]], Number::parse(word)?)
        })?;
    }
    let infinity = reader.value("the value for infinity")?.real;
    let bound = |own: Number, side| {
        if own.real.abs() >= infinity { Ok(None) } else { own.bound(side).map_err(Error::invalid) }
    };
    for side in (0..2).filter(|_| has_rows) {
        for (row, number) in rows.iter_mut().zip(reader.vector("constraints' bounds", m)?) {
            row.bounds[side] = bound(number, side)?;
        }
    }
    for side in (0..2).filter(|_| variables != b'B') {
        for (&id, number) in x.iter().zip(reader.vector("variables' bounds", n)?) {
            model[id].bounds[side] = bound(number, side)?;
        }
    }
    if b"MG".contains(&variables) {
        for (&id, code) in x.iter().zip(reader.vector("variables' types", n)?) {
            model[id].domain = match code.real {
                0.0 => Domain::Continuous,
                1.0 => Domain::Integer,
                2.0 => Domain::Binary,
                other => return Err(reader.misfit("types of 0, 1 or 2", &other.to_string())),
            };
        }
    }
    // Some programs stop here, before a starting point and the names.
    if reader.lines.clone().all(|line| line.trim().is_empty()) {
        return Ok(model);
    }
    for size in [Some(n), has_rows.then_some(m), Some(n)].into_iter().flatten() {
        reader.vector("starting values", size)?;
    }
    reader.list("variables' names", &[n], |[at, _], name| {
        model[x[at]].name = name.into();
        Ok(())
    })?;
    if has_rows {
        reader.list("constraints' names", &[m], |[at, _], name| {
            model.constraints[at].name = name.into();
            Ok(())
        })?;
    }
    Ok(model)
}
