//! A machine from variables, an objective and constraints, under Python's own labels.

use crate::constraints::{Bounds, Number, bounds, cost};
use crate::machine::Machine;
use crate::work::guarded;
use heatbath::machine::{self, Domain, Sense, VariableId};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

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
