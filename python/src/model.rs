//! Variables, objectives and constraints, from Python's own numbers and labels.

use crate::machine::Machine;
use crate::work::guarded;
use heatbath::machine::{self, Cost, Decimal, Domain, LinearConstraint, Sense, VariableId};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyTuple};

/// A whole number keeps the digits that a float would lose.
#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

impl FromPyObject<'_, '_> for Number {
    type Error = PyErr;

    fn extract(given: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let whole = (!given.is_instance_of::<PyFloat>()).then(|| given.extract().ok()).flatten();
        whole.map_or_else(|| given.extract().map(Self::Real), |own| Ok(Self::Whole(own)))
    }
}

impl<'py> IntoPyObject<'py> for Number {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self {
            Self::Whole(own) => own.into_bound_py_any(py),
            Self::Real(own) => own.into_bound_py_any(py),
        }
    }
}

impl From<Decimal> for Number {
    fn from(number: Decimal) -> Self {
        match number.is_integer() {
            true => Self::Whole(number.normalize().mantissa()),
            false => Self::Real(number.to_string().parse().expect("a decimal reads as a float")),
        }
    }
}

impl Number {
    fn decimal(self) -> PyResult<Decimal> {
        let (exact, shown) = match self {
            Self::Whole(own) => (Decimal::try_from_i128_with_scale(own, 0).ok(), own as f64),
            Self::Real(own) => (machine::decimal(own), own),
        };
        exact.ok_or_else(|| {
            let cause = "a constraint's numbers must be finite and of 28 digits or fewer";
            PyValueError::new_err(format!("{cause}, but one is {shown:e}"))
        })
    }
}

type Bounds = [Option<Number>; 2];
/// How a soft constraint's cost grows, and its weight.
type Softness = Option<(String, Number)>;
/// A constraint with its name, and each variable's name and coefficient.
pub type Listed = (String, Vec<(String, Number)>, Bounds, Softness);

/// As in LP files and dimod, a bound of 10³⁰ or beyond stands for none.
fn bounds([lower, upper]: Bounds) -> PyResult<[Option<Decimal>; 2]> {
    let finite = |bound: Option<Number>, side: f64| {
        let is_none = |own: &Number| matches!(own, Number::Real(own) if side * own >= 1e30);
        bound.filter(|own| !is_none(own)).map(Number::decimal).transpose()
    };
    Ok([finite(lower, -1.0)?, finite(upper, 1.0)?])
}

fn cost(softness: Softness) -> PyResult<Cost> {
    let Some((growth, weight)) = softness else { return Ok(Cost::Hard) };
    match growth.as_str() {
        "constant" => weight.decimal().map(Cost::Once),
        "linear" => weight.decimal().map(Cost::Linear),
        "quadratic" => weight.decimal().map(Cost::Squared),
        _ => Err(PyValueError::new_err(format!(
            "growth= is 'constant', 'linear' or 'quadratic', not {growth:?}"
        ))),
    }
}

pub fn listed(LinearConstraint { name, terms, bounds, cost }: LinearConstraint) -> Listed {
    let softness = match cost {
        Cost::Hard => None,
        Cost::Once(weight) => Some(("constant".into(), weight.into())),
        Cost::Linear(weight) => Some(("linear".into(), weight.into())),
        Cost::Squared(weight) => Some(("quadratic".into(), weight.into())),
    };
    let terms = terms.into_iter().map(|(name, size)| (name, size.into())).collect();
    (name, terms, bounds.map(|bound| bound.map(Number::from)), softness)
}

pub fn stated((name, terms, limits, softness): Listed) -> PyResult<LinearConstraint> {
    let terms = terms.into_iter().map(|(name, size)| Ok((name, size.decimal()?)));
    let terms = terms.collect::<PyResult<_>>()?;
    Ok(LinearConstraint { name, terms, bounds: bounds(limits)?, cost: cost(softness)? })
}

/// Makes a machine. A term is a tuple of some labels and then a coefficient, and `places` has each
/// label's place among the variables.
#[pyfunction]
pub fn model(
    variables: Vec<(String, String, Bounds)>,
    places: Bound<PyAny>,
    objective: Bound<PyAny>,
    constraints: Bound<PyAny>,
    maximize: bool,
) -> PyResult<Machine> {
    let py = places.py();
    let mut model = machine::Model::new(if maximize { Sense::Maximise } else { Sense::Minimise });
    let mut ids = Vec::new();
    for (name, vartype, limits) in variables {
        let domain = match vartype.as_str() {
            "BINARY" => Domain::Binary,
            "SPIN" => Domain::Spin,
            "INTEGER" => Domain::Integer,
            _ => Domain::Continuous,
        };
        ids.push(model.add_variable(name, domain, bounds(limits)?));
    }
    for_each_term(&objective, &places, &ids, |product, coefficient| {
        match coefficient {
            Number::Whole(own) => model.add_whole_objective(product, own),
            Number::Real(own) => model.add_objective(product, own),
        };
        Ok(())
    })?;
    for row in constraints.try_iter()? {
        let (name, terms, limits, softness): (String, Bound<PyAny>, _, _) = row?.extract()?;
        let mut own = machine::Constraint::new(name, Default::default(), bounds(limits)?);
        own.cost = cost(softness)?;
        for_each_term(&terms, &places, &ids, |product, coefficient| {
            own.sum.add(product, coefficient.decimal()?);
            Ok(())
        })?;
        model.add_constraint(own);
    }
    guarded(py, || py.detach(|| model.build()).map(Machine::from))
}

fn for_each_term(
    terms: &Bound<PyAny>,
    places: &Bound<PyAny>,
    ids: &[VariableId],
    mut visit: impl FnMut(&[VariableId], Number) -> PyResult<()>,
) -> PyResult<()> {
    let mut product = Vec::new();
    for term in terms.try_iter()? {
        let term = term?.cast_into::<PyTuple>()?;
        let order = term.len().saturating_sub(1);
        product.clear();
        for label in term.iter().take(order) {
            product.push(ids[places.get_item(label)?.extract::<usize>()?]);
        }
        visit(&product, term.get_item(order)?.extract()?)?;
        terms.py().check_signals()?;
    }
    Ok(())
}
