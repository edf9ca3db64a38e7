//! Constraints and their exact numbers, in both directions.

use heatbath::machine::{self, Cost, Decimal, LinearConstraint};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyFloat;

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
    pub fn decimal(self) -> PyResult<Decimal> {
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

pub type Bounds = [Option<Number>; 2];
/// How a soft constraint's cost grows, and its weight.
type Softness = Option<(String, Number)>;
/// A constraint with its name, and each variable's name and coefficient.
pub type Listed = (String, Vec<(String, Number)>, Bounds, Softness);

/// As in LP files and dimod, a bound of 10³⁰ or beyond stands for none.
pub fn bounds([lower, upper]: Bounds) -> PyResult<[Option<Decimal>; 2]> {
    let finite = |bound: Option<Number>, side: f64| {
        let is_none = |own: &Number| matches!(own, Number::Real(own) if side * own >= 1e30);
        bound.filter(|own| !is_none(own)).map(Number::decimal).transpose()
    };
    Ok([finite(lower, -1.0)?, finite(upper, 1.0)?])
}

pub fn cost(softness: Softness) -> PyResult<Cost> {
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
