//! A problem as its user states it: named variables, an objective and constraints.

mod bounds;
mod encoding;
mod objective;

use super::{Cost, Machine, Sense};
use crate::{Error, Result, message};
use encoding::Encoding;
use rust_decimal::Decimal;
use std::ops::{Index, IndexMut, Not};

/// The values that a [`Variable`] takes within its bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// 0 and 1.
    Binary,
    /// −1 and 1.
    Spin,
    /// Whole numbers. A missing bound must follow from the hard constraints.
    Integer,
    /// Real numbers. Only equal bounds, which make it a constant, are accepted.
    Continuous,
}

/// One of a [`Model`]'s variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name, which no other variable has.
    pub name: String,
    /// Its kind of values.
    pub domain: Domain,
    /// The lower and the upper bound. One of ±(2⁵³ − 1) or beyond stands for none, as in dimod.
    pub bounds: [Option<Decimal>; 2],
}

/// Stands for a variable in a product. `!x` stands for `1 − x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VariableId(u32);

impl VariableId {
    fn place(self) -> usize {
        self.0 as usize / 2
    }

    fn is_negated(self) -> bool {
        self.0 % 2 == 1
    }
}

impl Not for VariableId {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A sum of products of variables, each with a coefficient.
#[derive(Clone, Debug, Default)]
pub struct Polynomial<Number = Decimal> {
    variables: Vec<VariableId>,
    /// How many variables each product has, and its coefficient.
    terms: Vec<(u32, Number)>,
}

impl<Number: Copy> Polynomial<Number> {
    /// Adds a term. The product of no variables is 1.
    pub fn add(&mut self, product: &[VariableId], coefficient: Number) -> &mut Self {
        self.variables.extend(product);
        self.terms.push((product.len() as u32, coefficient));
        self
    }

    /// Its terms, as they were added.
    pub fn terms(&self) -> impl Iterator<Item = (&[VariableId], Number)> {
        self.terms.iter().scan(0, |start, &(count, coefficient)| {
            let product = &self.variables[*start..][..count as usize];
            *start += product.len();
            Some((product, coefficient))
        })
    }
}

/// Bounds on a polynomial.
#[derive(Clone, Debug)]
pub struct Constraint {
    /// What messages call it.
    pub name: String,
    /// What is bounded.
    pub sum: Polynomial,
    /// The lower and the upper bound.
    pub bounds: [Option<Decimal>; 2],
    /// What it costs to break. A soft cost worsens the objective in either sense.
    pub cost: Cost,
    /// A binary variable that must be 1 for the bounds to apply, as in an indicator constraint.
    pub condition: Option<VariableId>,
}

impl Constraint {
    /// A hard one that always applies.
    pub fn new(name: impl Into<String>, sum: Polynomial, bounds: [Option<Decimal>; 2]) -> Self {
        Self { name: name.into(), sum, bounds, cost: Cost::Hard, condition: None }
    }

    fn always_holds(&self) -> bool {
        self.cost == Cost::Hard && self.condition.is_none()
    }
}

/// An optimisation problem, from which [`build`](Self::build) makes a machine.
///
/// ```
/// use heatbath::machine::{Constraint, Domain, Model, Polynomial, Sense};
///
/// // Maximise 5x + 2n, where 4x + n ≤ 6.
/// let mut model = Model::new(Sense::Maximise);
/// let x = model.add_variable("x", Domain::Binary, [None, None]);
/// let n = model.add_variable("n", Domain::Integer, [Some(0.into()), Some(3.into())]);
/// model.add_objective(&[x], 5.0).add_objective(&[n], 2.0);
/// let mut load = Polynomial::default();
/// load.add(&[x], 4.into()).add(&[n], 1.into());
/// model.add_constraint(Constraint::new("load", load, [None, Some(6.into())]));
///
/// let machine = model.build()?;
/// let state = [1, 0, 1];
/// assert_eq!((machine.integers()[0].value(&state), machine.energy(&state)), (2, -9.0));
/// assert_eq!(machine.energy(&[1, 1, 1]), f64::INFINITY);
/// # Ok::<(), heatbath::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Whether the objective is minimised or maximised.
    pub sense: Sense,
    variables: Vec<Variable>,
    objective: Polynomial<f64>,
    /// Its constraints.
    pub constraints: Vec<Constraint>,
}

impl Model {
    /// One with no variables yet.
    pub fn new(sense: Sense) -> Self {
        Self { sense, ..Self::default() }
    }

    /// Adds a variable. `model[id]` may still change it.
    pub fn add_variable(
        &mut self,
        name: impl Into<String>,
        domain: Domain,
        bounds: [Option<Decimal>; 2],
    ) -> VariableId {
        self.variables.push(Variable { name: name.into(), domain, bounds });
        VariableId(2 * (self.variables.len() as u32 - 1))
    }

    /// Adds a term to the objective. A float counts as the shortest decimal that spells it.
    pub fn add_objective(&mut self, product: &[VariableId], coefficient: f64) -> &mut Self {
        if coefficient != 0.0 {
            self.objective.add(product, coefficient);
        }
        self
    }

    /// The same for a whole number that may have more digits than a float.
    pub fn add_whole_objective(&mut self, product: &[VariableId], coefficient: i128) -> &mut Self {
        let rounded = coefficient as f64;
        let rest = coefficient - rounded as i128;
        self.add_objective(product, rounded).add_objective(product, rest as f64)
    }

    /// Adds a constraint.
    pub fn add_constraint(&mut self, constraint: Constraint) -> &mut Self {
        self.constraints.push(constraint);
        self
    }

    /// The machine whose energy is the objective, or minus it if that is maximised.
    ///
    /// Its units follow the variables in order. One with the values 0 and 1, or −1 and 1, is a unit
    /// of that name. Any other is an [`Integer`](super::Integer), whose bounds are narrowed to what
    /// the constraints allow; a constant has no digits, and is left out unless it is whole and
    /// named. Last come hidden units for the products inside constraints.
    ///
    /// # Panics
    /// If a variable belongs to another model.
    pub fn build(self) -> Result<Machine> {
        let ranges = bounds::ranges(&self.variables, &self.constraints)?;
        let mut encoding = Encoding::new(self.variables, &ranges)?;
        let mut factors = Vec::new();
        for constraint in self.constraints {
            let blame = |error| Error::invalid(message![format!("{}: ", constraint.name), error]);
            let own = encoding.factors(&constraint).map_err(blame)?;
            factors.extend(own.into_iter().map(|factor| factor.named(&constraint.name)));
        }
        let mut builder = encoding.builder(factors);
        objective::add(&mut builder, &encoding, &self.objective, self.sense)?;
        drop(self.objective);
        let mut machine = builder.build()?;
        machine.origin.sense = self.sense;
        Ok(machine)
    }
}

impl Index<VariableId> for Model {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.place()]
    }
}

impl IndexMut<VariableId> for Model {
    fn index_mut(&mut self, id: VariableId) -> &mut Variable {
        &mut self.variables[id.place()]
    }
}
