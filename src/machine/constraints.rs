//! A machine's factors: which states are feasible, and what the soft ones cost.

use super::factor::{decimal, real, too_large};
use super::{Builder, Cost, Factor, Integer, Literal, Machine};
use crate::{Error, Result, UNKNOWN};
use rust_decimal::Decimal;
use std::borrow::Cow;

impl Machine {
    /// The same terms and clauses, with these factors in place of its own.
    pub fn with_factors(self, factors: Vec<Factor>) -> Result<Self> {
        if !factors.is_empty() {
            self.graph.check_discrete("a machine with constraints or other factors")?;
        }
        let slots = self.graph.slot_count();
        if factors.iter().flat_map(Factor::members).any(|member| member.0 as usize >= slots) {
            return Err(Error::invalid("a constraint must name units that exist"));
        }
        let add = |sum: Decimal, factor: &Factor| sum.checked_add(factor.largest_cost()?);
        factors.iter().try_fold(Decimal::ZERO, add).ok_or_else(too_large)?;
        Ok(Self { factors: factors.into(), ..self })
    }

    /// The same machine, some of whose units are read as these integers. Their bounds must be among
    /// its factors, as [`Builder::add_integer`] sees to.
    pub fn with_integers(self, integers: Vec<Integer>) -> Result<Self> {
        let is_binary =
            |unit: u32| self.units().get(unit as usize).is_some_and(|own| !own.is_categorical());
        let is_sound = |own: &Integer| {
            own.lower <= own.upper
                && own.first as usize <= self.units().len()
                && own.digits().all(is_binary)
        };
        match integers.iter().all(is_sound)
            && integers.is_sorted_by(|a, b| a.digits().end <= b.first)
        {
            true => Ok(Self { integers, ..self }),
            false => {
                Err(Error::invalid("each integer needs binary units of its own, in rising order"))
            }
        }
    }

    /// Its constraints and other factors.
    pub fn factors(&self) -> &[Factor] {
        &self.factors
    }

    /// Its integer variables, in the order of their units.
    pub fn integers(&self) -> &[Integer] {
        &self.integers
    }

    /// The numbers of the hard factors that a state breaks.
    pub fn broken(&self, state: &[u8]) -> impl Iterator<Item = usize> {
        let is_broken =
            |own: &Factor| own.is_hard() && !own.distance(own.sum(&self.graph, state)).is_zero();
        self.factors
            .iter()
            .enumerate()
            .filter_map(move |(number, own)| is_broken(own).then_some(number))
    }

    /// What the soft factors add to a state's energy.
    pub fn soft_cost(&self, state: &[u8]) -> Decimal {
        let soft = self.factors.iter().filter(|own| !own.is_hard());
        soft.map(|own| own.soft_cost(own.sum(&self.graph, state))).sum()
    }

    /// A state's energy, as if it broke no hard factor.
    pub fn soft_energy(&self, state: &[u8]) -> f64 {
        self.energy_without_factors(state) + real(self.soft_cost(state))
    }

    /// The same with every digit of the factors' costs, unless it has over 28.
    pub fn decimal_energy(&self, state: &[u8]) -> Option<Decimal> {
        Some(
            decimal(self.energy_without_factors(state))?
                .checked_add(self.soft_cost(state))?
                .normalize(),
        )
    }

    /// The same energies, with each soft clause among the terms and clauses that vector kernels take.
    /// Other factors stay.
    pub(crate) fn lowered(&self) -> Result<Cow<'_, Self>> {
        self.lowered_at(None)
    }

    /// The machine without factors in which a hard clause has a [cost](super::Origin::hard_cost)
    /// that outweighs all soft ones, unless it has factors of other kinds.
    pub(crate) fn penalised(&self) -> Result<Option<Cow<'_, Self>>> {
        self.penalised_at(self.outweighing_cost())
    }

    /// The same, with this cost for a hard clause.
    pub(crate) fn penalised_at(&self, hard_cost: f64) -> Result<Option<Cow<'_, Self>>> {
        let all_clauses = self.factors.iter().all(|own| self.is_lowered(own, true));
        all_clauses.then(|| self.lowered_at(Some(hard_cost))).transpose()
    }

    pub(crate) fn outweighing_cost(&self) -> f64 {
        1.0 + self.soft_energy_bound() + self.energy_bound()
    }

    /// No feasible state's energy is further from zero than this.
    pub(crate) fn soft_energy_bound(&self) -> f64 {
        self.energy_bound()
            + self.factors.iter().filter_map(Factor::largest_cost).map(real).sum::<f64>()
    }

    pub(crate) fn has_hard_factors(&self) -> bool {
        self.factors.iter().any(Factor::is_hard)
    }

    /// The same terms, for a caller that goes by their numbers, with every factor as one of the
    /// graph's clauses. A factor that is no clause is an `Err`, by its number.
    pub(crate) fn with_factors_as_clauses(
        &self,
        hard_cost: f64,
    ) -> Result<std::result::Result<Self, usize>> {
        if let Some(other) = self.factors.iter().position(|own| !self.is_lowered(own, true)) {
            return Ok(Err(other));
        }
        let added = self.factors.iter().map(|own| clause_of(own, hard_cost));
        let (constant, added): (Vec<_>, Vec<_>) =
            added.partition(|own| own.0.is_empty() || own.1 == 0.0);
        let own = self.graph.clauses().iter().cloned().zip(self.clause_costs.iter().copied());
        let offset = self.offset + constant.iter().map(|own| own.1).sum::<f64>();
        let machine = Self { offset, factors: Default::default(), ..self.clone() };
        machine.with_clauses(own.chain(added).collect()).map(Ok)
    }

    /// Why a row, whose cells may be [`UNKNOWN`], has no feasible completion.
    pub(crate) fn fault_of(&self, row: &[u8]) -> String {
        match self.broken_by_known_cells(row) {
            Some(factor) => format!("breaks {}", self.factor_name(factor)),
            None => "leaves no way to keep all the constraints".into(),
        }
    }

    /// The first hard factor whose bounds are out of reach, whatever a row's [`UNKNOWN`] cells are.
    pub(crate) fn broken_by_known_cells(&self, row: &[u8]) -> Option<usize> {
        let is_doomed = |own: &Factor| {
            let known = |slot: u32| match row[self.graph.unit_of(slot)] {
                UNKNOWN => Ok(slot),
                _ => Err(self.graph.is_on(slot, row)),
            };
            let rest = own.substituted(known);
            let ([least, most], [lower, upper]) = (rest.range(), rest.bounds());
            let nearest = lower.or(upper).unwrap_or(least).clamp(least, most);
            own.is_hard() && !own.distance(nearest + own.sum(&self.graph, row)).is_zero()
        };
        self.factors.iter().position(is_doomed)
    }

    /// The [penalised](Self::penalised) machine, for a job that takes no other factors than clauses.
    pub(crate) fn penalised_for(&self, job: &str) -> Result<Cow<'_, Self>> {
        let other = self.factors.iter().position(|own| !self.is_lowered(own, true));
        self.penalised()?.ok_or_else(|| self.refusal(job, other.unwrap_or_default()))
    }

    /// The error of a job that cannot respect a factor.
    pub(crate) fn refusal(&self, job: &str, factor: usize) -> Error {
        Error::invalid(format!(
            "{job} cannot respect {}; `anneal`, `sample`, `score` and `fill` can",
            self.factor_name(factor)
        ))
    }

    /// What a message calls a factor.
    pub(crate) fn factor_name(&self, factor: usize) -> String {
        match &self.factors[factor].name {
            _ if self.factors[factor].is_population() => "the population weights".into(),
            Some(name) if name.parse::<usize>().is_ok() => format!("constraint {name}"),
            Some(name) => format!("constraint {name:?}"),
            None => format!("constraint {}", factor + 1),
        }
    }

    /// Whether a factor is a clause of binary units, or is never broken.
    fn is_lowered(&self, factor: &Factor, hard_too: bool) -> bool {
        let is_clause = || self.graph.is_binary() && factor.as_clause().is_some();
        ((hard_too || !factor.is_hard()) && (factor.members().is_empty() || is_clause()))
            || factor.is_idle()
    }

    fn lowered_at(&self, hard_cost: Option<f64>) -> Result<Cow<'_, Self>> {
        let (lowered, kept): (Vec<_>, Vec<_>) =
            (1..).zip(&*self.factors).partition(|own| self.is_lowered(own.1, hard_cost.is_some()));
        if lowered.is_empty() {
            return Ok(Cow::Borrowed(self));
        }
        let (mut builder, mut origin) = (Builder::new(self.units().into()), self.origin.clone());
        builder.add_offset(self.offset);
        self.graph.for_each_term(|term, slots| _ = builder.add(slots, self.weights[term]));
        for (clause, &cost) in self.graph.clauses().iter().zip(&self.clause_costs) {
            builder.add_clause(clause, cost);
        }
        // A state that breaks a hard clause may gain this much from the rest of the energy.
        let reward = |own: &Factor| match own.cost() {
            Cost::Once(weight) | Cost::Linear(weight) | Cost::Squared(weight)
                if weight < Decimal::ZERO =>
            {
                own.largest_cost()
            }
            _ if own.is_population() => own.largest_cost(),
            _ => None,
        };
        let gain =
            self.energy_bound() + self.factors.iter().filter_map(reward).map(real).sum::<f64>();
        for (_, factor) in lowered {
            let (literals, cost) = clause_of(factor, hard_cost.unwrap_or_default());
            if factor.is_hard() && cost != 0.0 {
                origin.hard_cost = Some(cost - gain);
            }
            builder.add_clause(&literals, cost);
        }
        (origin.errors, origin.stability) = (None, None);
        // Messages go on calling a factor by the number that it had.
        let numbered = |(number, own): (usize, &Factor)| match own.name {
            Some(_) => own.clone(),
            None => own.clone().named(&number.to_string()),
        };
        let machine = builder.build()?.with_factors(kept.into_iter().map(numbered).collect())?;
        Ok(Cow::Owned(Self { origin, integers: self.integers.clone(), ..machine }))
    }
}

/// The literals and the cost of a factor that is a clause, or is always or never broken.
fn clause_of(factor: &Factor, hard_cost: f64) -> (Vec<Literal>, f64) {
    let (literals, sum) = factor.as_clause().unwrap_or_default();
    let is_forbidden = factor.is_hard() && !factor.distance(sum).is_zero();
    (literals, if is_forbidden { hard_cost } else { real(factor.soft_cost(sum)) })
}
