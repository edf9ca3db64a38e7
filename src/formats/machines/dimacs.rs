//! DIMACS formulas, plain or weighted, whose energy is the cost of the unsatisfied clauses.

use super::Format;
use super::lines::{Lines, whole_number};
use crate::formats::number;
use crate::formats::wording::{or_other_format, quoted};
use crate::machine::{Builder, Cost, Decimal, Factor, Graph, Literal, MAX_UNITS, Spelling, Unit};
use crate::{Machine, Result, memory};

struct DimacsHeader {
    variables: usize,
    clauses: usize,
    /// A clause of this weight or more is hard.
    top: Option<Decimal>,
}

struct WeightedClause {
    cost: Cost,
    literals: Vec<Literal>,
}

fn read_header(lines: &Lines, format: Format) -> Result<Option<DimacsHeader>> {
    let weighted = format == Format::Wcnf;
    let counts = match lines.cells[..] {
        ["p" | "P", kind, ..] if kind.parse().ok() == Some(format) => match lines.cells[2..] {
            [n, m] => whole_number(n).zip(whole_number(m)).map(|counts| (counts, None)),
            [n, m, top] if weighted => {
                whole_number(n).zip(whole_number(m)).zip(number::exact(top, false).map(Some))
            }
            _ => None,
        },
        ["p" | "P", ..] => None,
        _ if weighted => return Ok(None),
        _ => None,
    };
    let Some(((variables, clauses), top)) = counts else {
        let top = if weighted { " top" } else { "" };
        return Err(lines.error(or_other_format(format!(
            "expected the header `p {format} variables clauses{top}` (a title needs a c before it)"
        ))));
    };
    lines.check_size(variables, clauses)?;
    Ok(Some(DimacsHeader { variables, clauses, top }))
}

fn read_cost(lines: &mut Lines, word: &str, top: Option<Decimal>) -> Result<Cost> {
    if word == "h" {
        return Ok(Cost::Hard);
    }
    match lines.decimal(word)? {
        weight if top.is_some_and(|top| weight >= top) => Ok(Cost::Hard),
        weight if weight < Decimal::ZERO => {
            Err(lines.error(format!("a clause starts with h or a weight of 0 or more, not {word}")))
        }
        weight => Ok(Cost::Once(weight)),
    }
}

/// None for the 0 that ends a clause.
fn read_literal(
    lines: &Lines,
    word: &str,
    header: Option<&DimacsHeader>,
) -> Result<Option<Literal>> {
    let negated = word.strip_prefix(['-', '−']);
    let most = header.map_or(MAX_UNITS, |header| header.variables);
    match whole_number(negated.unwrap_or(word)) {
        Some(0) => Ok(None),
        Some(variable) if variable <= most => {
            Ok(Some(Literal { unit: variable as u32 - 1, state: negated.is_none().into() }))
        }
        Some(_) if header.is_some() => Err(lines.error(format!(
            "{word} is past the {most} variables that the header promises; correct the header"
        ))),
        Some(_) => Err(lines.error(format!("{word} is past the {most} units that fit in memory"))),
        None => Err(lines.error(format!(
            "{} is not a literal; end each clause with 0, and put a c before a remark",
            quoted(word)
        ))),
    }
}

pub(super) fn read(lines: &mut Lines, format: Format) -> Result<Machine> {
    lines.start()?;
    let header = read_header(lines, format)?;
    let (header, mut clauses, mut open) = (header.as_ref(), Vec::new(), None::<WeightedClause>);
    let mut more = header.is_none() || lines.advance();
    while more {
        // SATLIB's files end with a line `%` and a line `0`.
        let trailer = lines.after_percent && open.is_none() && lines.cells == ["0"];
        for place in usize::from(trailer)..lines.cells.len() {
            let word = lines.cells[place];
            if header.is_some_and(|header| header.clauses == clauses.len()) {
                return Err(lines.too_many(clauses.len(), "clauses"));
            }
            if open.is_none() && format == Format::Wcnf {
                let cost = read_cost(lines, word, header.and_then(|header| header.top))?;
                open = Some(WeightedClause { cost, literals: Vec::new() });
                continue;
            }
            let clause = open.get_or_insert(WeightedClause {
                cost: Cost::Once(Decimal::ONE),
                literals: Vec::new(),
            });
            match read_literal(lines, word, header)? {
                Some(literal) => clause.literals.push(literal),
                None => clauses.extend(open.take()),
            }
        }
        more = lines.advance();
    }
    if open.is_some() {
        return Err(lines.error("the last clause has no 0 at its end; the file may be truncated"));
    }
    if let Some(header) = header.filter(|header| header.clauses > clauses.len()) {
        return Err(lines.too_few(header.clauses, clauses.len(), "clauses"));
    }
    build(header.map_or(0, |header| header.variables), clauses)
}

fn build(declared: usize, clauses: Vec<WeightedClause>) -> Result<Machine> {
    let used = clauses.iter().flat_map(|clause| &clause.literals).map(|literal| literal.unit + 1);
    let variables = declared.max(used.max().unwrap_or(0) as usize);
    Graph::check_size(variables, 0)?;
    memory::check_reading(2.0 * (size_of::<Factor>() * clauses.len()) as f64)?;
    let mut builder = Builder::new(Unit::numbered(variables, &Spelling::bits()));
    for clause in clauses {
        builder.add_factor(Factor::clause(&clause.literals, clause.cost)?);
    }
    builder.build()
}
