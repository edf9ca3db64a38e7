//! The pseudo-Boolean competition's OPB format, with products, and WBO's soft constraints.

use super::scanner::{Dialect, Scanner};
use super::{NamedModel, Number, Relation, add_objective, add_term};
use crate::Result;
use crate::formats::input::InputFile;
use crate::formats::machines::lines::too_few;
use crate::machine::{Constraint, Cost, Decimal, Domain, Graph, Model, Polynomial, Sense};

/// A count in the first comment, as in `* #variable= 5 #constraint= 4`.
fn promised(text: &str, key: &str) -> Option<usize> {
    text.trim_start().lines().next()?.split_once(key)?.1.split_whitespace().next()?.parse().ok()
}

/// Whether a text has that comment, or starts with a statement such as `min: +1 x1 ;`.
pub(in crate::formats::machines) fn is_in(input: &InputFile, text: &str) -> bool {
    let mut scanner = Scanner::new(input, text, Dialect::Opb);
    let is_soft = scanner.eat("soft:");
    let _ = scanner.eat("min:") || scanner.eat("max:");
    let is_term = scanner.signed_number().is_ok()
        && scanner.name().is_some_and(|name| number_of(name.trim_start_matches('~')).is_some());
    promised(text, "#variable=").is_some() || is_soft || is_term && text.contains(" ;")
}

/// The 7 of `x7`.
fn number_of(name: &str) -> Option<usize> {
    name.strip_prefix('x')?.parse().ok()
}

pub(in crate::formats::machines) fn read(input: &InputFile, text: &str) -> Result<Model> {
    let declared = promised(text, "#variable=").unwrap_or(0);
    Graph::check_size(declared, 0)?;
    let (scanner, named) = (Scanner::new(input, text, Dialect::Opb), NamedModel::default());
    let (mut reader, mut top) = (OpbReader { scanner, named, declared }, None);
    let maximises = reader.scanner.eat("max:");
    if maximises || reader.scanner.eat("min:") {
        reader.named.model.sense = if maximises { Sense::Maximise } else { Sense::Minimise };
        for (product, number) in reader.sum()?.terms() {
            add_objective(&mut reader.named.model, product, number);
        }
        reader.end()?;
    }
    if reader.scanner.eat("soft:") {
        top = reader.scanner.number()?.and_then(|top| top.decimal().ok());
        reader.end()?;
    }
    while !reader.scanner.rest.is_empty() {
        reader.constraint(top)?;
    }
    let found = reader.named.model.constraints.len();
    match promised(text, "#constraint=").filter(|&promised| promised > found) {
        Some(promised) => Err(reader.scanner.error(too_few(promised, found, "constraints"))),
        None => Ok(reader.named.model),
    }
}

struct OpbReader<'a> {
    scanner: Scanner<'a>,
    named: NamedModel,
    declared: usize,
}

impl OpbReader<'_> {
    fn end(&mut self) -> Result<()> {
        self.scanner
            .eat(";")
            .then_some(())
            .ok_or_else(|| self.scanner.expected("a term or the ; that ends a statement"))
    }

    /// Each term is a number and the literals that it multiplies, of which `~x` is `1 − x`.
    fn sum(&mut self) -> Result<Polynomial<Number>> {
        let (mut sum, mut product) = (Polynomial::default(), Vec::new());
        loop {
            let sign = self.scanner.sign();
            let Some(number) = self.scanner.number()? else {
                return sign.map_or(Ok(sum), |_| Err(self.scanner.expected("a number")));
            };
            product.clear();
            while let Some(literal) = self.scanner.name() {
                let name = literal.trim_start_matches('~');
                if name.is_empty() {
                    return Err(self
                        .scanner
                        .error("a ~ is joined to its variable, as in ~x1; correct it"));
                }
                // Numbered variables keep their order, and those that nothing names stay.
                if self.named.ids.is_empty() && number_of(name).is_some_and(|own| own > 0) {
                    (1..=self.declared).for_each(|own| {
                        _ = self.named.variable(&format!("x{own}"), Domain::Binary)
                    });
                }
                let id = self.named.variable(name, Domain::Binary);
                product.push(if (literal.len() - name.len()) % 2 == 0 { id } else { !id });
            }
            sum.add(&product, number.times(sign.unwrap_or(1.0)));
        }
    }

    /// One with a weight in brackets is soft, unless that alone reaches `top`.
    fn constraint(&mut self, top: Option<Decimal>) -> Result<()> {
        let start = self.scanner.clone();
        let mut constraint =
            Constraint::new(self.named.next_name(), Polynomial::default(), [None; 2]);
        if self.scanner.eat("[") {
            let weight = start.placed(self.scanner.signed_number()?.decimal())?;
            self.scanner.eat("]").then_some(()).ok_or_else(|| self.scanner.expected("]"))?;
            if top.is_none_or(|top| weight < top) {
                constraint.cost = Cost::Once(weight);
            }
        }
        for (product, number) in self.sum()?.terms() {
            start.placed(add_term(&mut constraint.sum, product, number))?;
        }
        let relation = self
            .scanner
            .relation()
            .ok_or_else(|| self.scanner.expected("a term such as +1 x1, or a relation"))?;
        let bound = Some(start.placed(self.scanner.signed_number()?.decimal())?);
        constraint.bounds = [Relation::AtMost, Relation::AtLeast]
            .map(|unless| bound.filter(|_| relation != unless));
        self.named.model.add_constraint(constraint);
        self.end()
    }
}
