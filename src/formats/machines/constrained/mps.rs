//! MPS files, free or fixed, with the quadratic sections and indicators of CPLEX and Gurobi.

use super::{NamedModel, Number, Relation, add_objective, add_term};
use crate::Error;
use crate::formats::input::InputFile;
use crate::formats::wording::quoted;
use crate::machine::{Constraint, Decimal, Domain, Model, Polynomial, Sense, VariableId};
use std::collections::{HashMap, HashSet};

/// An error is the cause alone, for [`read_as`] to place.
type Result<T> = std::result::Result<T, String>;

/// The columns, from 0, of the six fields of a fixed file.
const FIELDS: [[usize; 2]; 6] = [[1, 3], [4, 12], [14, 22], [24, 36], [39, 47], [49, 61]];

#[derive(Clone, Copy, Default)]
enum Section {
    #[default]
    Name,
    Sense,
    ObjectiveName,
    Rows,
    Columns,
    Sides,
    Ranges,
    Bounds,
    /// Its row, and what multiplies an entry on the diagonal and one off it.
    Quadratic(Row, [f64; 2]),
    Indicators,
    /// One that must be empty.
    Unread,
    End,
}

#[derive(Clone, Copy)]
enum Row {
    Objective,
    /// A further row of type N, which bounds nothing.
    Free,
    Constraint(usize),
}

pub(in crate::formats::machines) fn is_in(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !is_comment(line)).take(6);
    lines.any(|line| line.eq_ignore_ascii_case("ROWS"))
}

fn is_comment(line: &str) -> bool {
    line.is_empty() || line.starts_with('*') || line.starts_with("```")
}

/// Only a fixed file's names may hold spaces, and only those make it fail as a free one.
pub(in crate::formats::machines) fn read(input: &InputFile, text: &str) -> crate::Result<Model> {
    let line_of =
        |error: &Error| if let Error::Content { line, .. } = error { *line } else { None };
    read_as(input, text, false).or_else(|free| {
        read_as(input, text, true)
            .map_err(|fixed| if line_of(&fixed) > line_of(&free) { fixed } else { free })
    })
}

fn read_as(input: &InputFile, text: &str, is_fixed: bool) -> crate::Result<Model> {
    let (mut reader, mut cells, mut number) = (MpsReader::default(), Vec::new(), 0);
    for line in text.lines() {
        number += 1;
        // PuLP keeps the sense in a comment.
        if line.trim().eq_ignore_ascii_case("*SENSE:Maximize") {
            reader.named.model.sense = Sense::Maximise;
        }
        if is_comment(line.trim()) {
            continue;
        }
        cells.clear();
        cells.extend(line.split_whitespace());
        let placed = |cause| input.error_at(number, cause);
        if !reader.heading(&cells).map_err(placed)? {
            if is_fixed && !line.contains("'MARKER'") {
                let field =
                    |&[start, end]: &[usize; 2]| Some(line.get(start..end.min(line.len()))?.trim());
                cells = FIELDS.iter().filter_map(field).filter(|cell| !cell.is_empty()).collect();
                if !cells
                    .iter()
                    .flat_map(|cell| cell.split_whitespace())
                    .eq(line.split_whitespace())
                {
                    return Err(placed(
                        "the line is not in the fixed format's columns; align it".into(),
                    ));
                }
            }
            reader.entry(&cells).map_err(placed)?;
        }
        if let Section::End = reader.section {
            return reader.finish().map_err(|cause| input.error(cause));
        }
    }
    Err(input.error_at(number, "the file has no ENDATA line at its end; it may be truncated"))
}

#[derive(Default)]
struct MpsReader<'a> {
    named: NamedModel,
    section: Section,
    objective: Option<&'a str>,
    rows: HashMap<&'a str, Row>,
    /// Each constraint's relation, right-hand side and range.
    sides: Vec<(Relation, Number, Option<Number>)>,
    /// The first set of the section, which is the one that counts.
    set: Option<&'a str>,
    is_marked: bool,
    /// The integers that no line of BOUNDS has named, which are binary.
    unbounded: HashSet<&'a str>,
}

impl<'a> MpsReader<'a> {
    /// Starts a section, if the line is a heading.
    fn heading(&mut self, cells: &[&'a str]) -> Result<bool> {
        if cells.len() > 2 && !matches!(self.section, Section::Name) {
            return Ok(false);
        }
        // The objective is ½ xᵀQx, and only QMATRIX and QCMATRIX list both triangles.
        self.section = match (&*cells[0].to_uppercase(), &cells[1..]) {
            ("NAME", _) if self.rows.is_empty() => Section::Name,
            ("OBJSENSE" | "OBJSENS", _) => Section::Sense,
            ("OBJNAME", _) => Section::ObjectiveName,
            ("ROWS" | "LAZYCONS" | "USERCUTS", []) => Section::Rows,
            ("COLUMNS", []) => Section::Columns,
            ("RHS", []) => Section::Sides,
            ("RANGES", []) => Section::Ranges,
            ("BOUNDS", []) => Section::Bounds,
            ("QUADOBJ" | "QSECTION", []) => Section::Quadratic(Row::Objective, [0.5, 1.0]),
            ("QSECTION", [row]) => Section::Quadratic(self.row(row)?, [0.5, 1.0]),
            ("QMATRIX", []) => Section::Quadratic(Row::Objective, [0.5; 2]),
            ("QCMATRIX", [row]) => Section::Quadratic(self.row(row)?, [1.0; 2]),
            ("INDICATORS", []) => Section::Indicators,
            ("SOS" | "SETS" | "GENCONS" | "PWLOBJ", []) => Section::Unread,
            ("ENDATA", []) => Section::End,
            _ => return Ok(false),
        };
        self.set = None;
        if matches!(self.section, Section::Sense | Section::ObjectiveName) && cells.len() > 1 {
            self.entry(&cells[1..])?;
        }
        Ok(true)
    }

    fn row(&self, name: &str) -> Result<Row> {
        self.rows
            .get(name)
            .copied()
            .ok_or_else(|| format!("{} is not among the ROWS; correct it", quoted(name)))
    }

    fn column(&self, name: &str) -> Result<VariableId> {
        self.named
            .ids
            .get(name)
            .copied()
            .ok_or_else(|| format!("{} is not among the COLUMNS; correct it", quoted(name)))
    }

    fn add(&mut self, row: Row, product: &[VariableId], number: Number) -> Result<()> {
        match row {
            Row::Objective => add_objective(&mut self.named.model, product, number),
            Row::Constraint(at) => {
                add_term(&mut self.named.model.constraints[at].sum, product, number)?
            }
            Row::Free => {}
        }
        Ok(())
    }

    fn is_in_first_set(&mut self, set: Option<&'a str>) -> bool {
        set.is_none_or(|set| *self.set.get_or_insert(set) == set)
    }

    fn entry(&mut self, cells: &[&'a str]) -> Result<()> {
        let is = |cell: &str, word: &str| cell.trim_matches(['\'', '"']).eq_ignore_ascii_case(word);
        match (self.section, cells) {
            (Section::Sense, &[word]) if is(word, "MAX") || is(word, "MAXIMIZE") => {
                self.named.model.sense = Sense::Maximise
            }
            (Section::Sense, &[word]) if is(word, "MIN") || is(word, "MINIMIZE") => {
                self.named.model.sense = Sense::Minimise
            }
            (Section::ObjectiveName, &[name]) => self.objective = Some(name),
            (Section::Rows, &[kind, name]) => self.add_row(kind, name)?,
            (Section::Columns, &[_, marker, kind])
                if is(marker, "MARKER") && (is(kind, "INTORG") || is(kind, "INTEND")) =>
            {
                self.is_marked = is(kind, "INTORG");
            }
            (Section::Columns, [name, entries @ ..]) if matches!(entries.len(), 2 | 4) => {
                let id = self.named.variable(
                    name,
                    if self.is_marked { Domain::Integer } else { Domain::Continuous },
                );
                self.unbounded.extend(self.is_marked.then_some(name));
                for [row, number] in entries.as_chunks().0 {
                    self.add(self.row(row)?, &[id], Number::parse(number)?)?;
                }
            }
            (Section::Sides | Section::Ranges, _) if (2..=5).contains(&cells.len()) => {
                let (set, entries) = cells.as_rchunks();
                let counts = self.is_in_first_set(set.first().copied());
                for [row, number] in entries.iter().filter(|_| counts) {
                    match (self.section, self.row(row)?, Number::parse(number)?) {
                        (Section::Sides, Row::Constraint(at), number) => self.sides[at].1 = number,
                        (_, Row::Constraint(at), number) => self.sides[at].2 = Some(number),
                        (Section::Sides, row, number) => self.add(row, &[], number.times(-1.0))?,
                        _ => {}
                    }
                }
            }
            (Section::Bounds, [kind, rest @ ..]) if (1..=3).contains(&rest.len()) => {
                self.bound(&kind.to_uppercase(), rest)?
            }
            (Section::Quadratic(row, shares), &[a, b, number]) => {
                self.add(
                    row,
                    &[self.column(a)?, self.column(b)?],
                    Number::parse(number)?.times(shares[usize::from(a != b)]),
                )?;
            }
            (Section::Indicators, &[_, row, name, value @ ("0" | "1")]) => {
                if let (Row::Constraint(at), id) = (self.row(row)?, self.column(name)?) {
                    self.named.model.constraints[at].condition =
                        Some(if value == "1" { id } else { !id });
                }
            }
            (Section::Unread, _) => {
                return Err(
                    "special ordered sets and general or piecewise constraints are not read; \
                     state them with linear constraints"
                        .into(),
                );
            }
            _ => {
                return Err(format!(
                    "{} is no MPS heading, nor an entry of its section; correct it, \
                     or put a * before a remark",
                    quoted(&cells.join(" "))
                ));
            }
        }
        Ok(())
    }

    fn add_row(&mut self, kind: &str, name: &'a str) -> Result<()> {
        let relation = match &*kind.to_uppercase() {
            "N" => None,
            "L" => Some(Relation::AtMost),
            "G" => Some(Relation::AtLeast),
            "E" => Some(Relation::Equal),
            _ => return Err(format!("a row's type is N, L, G or E, not {}", quoted(kind))),
        };
        let row = match relation {
            None if *self.objective.get_or_insert(name) == name => Row::Objective,
            None => Row::Free,
            Some(relation) => {
                self.sides.push((relation, Number::default(), None));
                self.named.model.add_constraint(Constraint::new(
                    name,
                    Polynomial::default(),
                    [None; 2],
                ));
                Row::Constraint(self.sides.len() - 1)
            }
        };
        self.rows
            .insert(name, row)
            .map_or(Ok(()), |_| Err(format!("two rows are named {}; rename one", quoted(name))))
    }

    /// The cells after the type are the set, which may be left out, the column, and mostly a value.
    fn bound(&mut self, kind: &str, cells: &[&'a str]) -> Result<()> {
        let is_bare = matches!(kind, "FR" | "MI" | "PL" | "BV");
        let has_set =
            cells.len() == 3 || cells.len() == 2 && is_bare && self.column(cells[1]).is_ok();
        let (set, cells) = cells.split_at(usize::from(has_set));
        if !self.is_in_first_set(set.first().copied()) {
            return Ok(());
        }
        let (id, value) = (self.column(cells[0])?, || Number::parse(cells.get(1).unwrap_or(&"")));
        self.unbounded.remove(cells[0]);
        let variable = &mut self.named.model[id];
        match kind {
            "LO" | "LI" => variable.bounds[0] = value()?.bound(0)?,
            "UP" | "UI" => {
                variable.bounds[1] = value()?.bound(1)?;
                // By convention a negative upper bound frees the default lower one.
                let is_negative = value()?.real < 0.0;
                variable.bounds[0].take_if(|lower| is_negative && lower.is_zero());
            }
            "FX" => Relation::Equal.set(&mut variable.bounds, value()?)?,
            "FR" => variable.bounds = [None; 2],
            "MI" => variable.bounds[0] = None,
            "PL" => variable.bounds[1] = None,
            "BV" => variable.domain = Domain::Binary,
            "SC" | "SI" => {
                return Err(format!(
                    "variable {} is semi-continuous; state it with a binary variable \
                     and a bounded integer",
                    quoted(cells[0])
                ));
            }
            _ => return Err(format!("{} is no type of bound; correct it", quoted(kind))),
        }
        if matches!(kind, "LI" | "UI") {
            variable.domain = Domain::Integer;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Model> {
        if let Some(name) = self.objective {
            self.row(name)?;
        }
        for name in self.unbounded {
            self.named.model[self.named.ids[name]].domain = Domain::Binary;
        }
        for (own, (relation, side, range)) in
            self.named.model.constraints.iter_mut().zip(self.sides)
        {
            relation.set(&mut own.bounds, side)?;
            if let Some(range) = range {
                let is_above = relation == Relation::AtLeast
                    || relation == Relation::Equal && range.real > 0.0;
                let (far, side) = (usize::from(is_above), side.decimal()?);
                let width = range.times(range.real.signum()).bound(1)?;
                let step = if is_above { Decimal::checked_add } else { Decimal::checked_sub };
                own.bounds[far] = width.and_then(|width| step(side, width));
            }
        }
        Ok(self.named.model)
    }
}
