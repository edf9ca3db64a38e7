//! A machine: made from terms, and read back as arrays.

use crate::arrays::{self, Array, Bytes, floats, indices};
use crate::work::{guarded, invalid, whole};
use heatbath::formats::{self, Loaded};
use heatbath::machine::{Builder, Coding, Graph, Network, Origin, Sense, Spelling, Unit};
use heatbath::{UNKNOWN, evaluate, report};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict};
use rayon::prelude::*;
use std::collections::HashMap;

#[pyclass(frozen, module = "heatbath._native")]
pub struct Machine(pub Loaded);

impl From<heatbath::Machine> for Machine {
    fn from(machine: heatbath::Machine) -> Self {
        Self(machine.into())
    }
}

/// Terms of one order: a row of slots for each, and their weights.
type Terms = (Array<u32>, Array<f64>);

fn add_terms(builder: &mut Builder, (slots, weights): &Terms, bits: bool) {
    let order = slots.shape[1];
    for (term, &weight) in weights.values.iter().enumerate() {
        let slots = &slots.values[term * order..][..order];
        if bits {
            builder.add_bits(slots, weight)
        } else {
            builder.add(slots, weight)
        };
    }
}

#[pymethods]
impl Machine {
    #[new]
    #[pyo3(signature = (names, terms, *, offset, bits, hidden = vec![], categorical = HashMap::new(), maximize = false))]
    fn new(
        names: Bound<PyAny>,
        terms: Vec<Terms>,
        offset: f64,
        bits: bool,
        hidden: Vec<usize>,
        categorical: HashMap<usize, Vec<String>>,
        maximize: bool,
    ) -> PyResult<Self> {
        let py = names.py();
        let count: Option<usize> = names.extract().ok();
        let names: Vec<String> = if count.is_some() { Vec::new() } else { names.extract()? };
        let build = move || {
            let term_count = terms.iter().map(|(_, weights)| weights.values.len()).sum();
            Graph::check_size(count.unwrap_or(names.len()), term_count)?;
            let spelling = if bits { Spelling::bits() } else { Spelling::spins() };
            let mut units = Unit::numbered(count.unwrap_or(0), &spelling);
            units.extend(names.into_iter().map(|name| Unit::visible(name, spelling.clone())));
            hidden.into_iter().for_each(|unit| units[unit].hidden = true);
            for (unit, words) in categorical {
                units[unit].spelling = Spelling::categorical(words)?;
            }
            let mut builder = Builder::new(units);
            terms.iter().for_each(|terms| add_terms(&mut builder, terms, bits));
            builder.add_offset(offset);
            let mut machine = builder.build()?;
            machine.origin.sense = if maximize { Sense::Maximise } else { Sense::Minimise };
            Ok(machine.into())
        };
        guarded(py, || py.detach(build))
    }

    #[staticmethod]
    fn from_bytes(py: Python, bytes: &[u8]) -> PyResult<Self> {
        guarded(py, || py.detach(|| formats::machine_from_bytes(bytes)).map(Self::from))
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        guarded(py, || py.detach(|| formats::machine_to_bytes(&self.0.machine)))
    }

    fn __eq__(&self, other: &Self) -> bool {
        self.0.machine == other.0.machine
    }

    fn names(&self) -> Vec<&str> {
        arrays::names(self.0.machine.units())
    }

    fn hidden(&self) -> Vec<usize> {
        self.0.machine.graph().hidden()
    }

    fn spellings(&self) -> Vec<(Vec<String>, usize)> {
        arrays::spellings(self.0.machine.units())
    }

    fn is_of_sequences(&self) -> bool {
        let visible = self.0.machine.units().iter().filter(|unit| !unit.hidden);
        formats::check_sequence_units(&visible.cloned().collect::<Vec<_>>()).is_ok()
    }

    fn slot_names(&self) -> Vec<String> {
        let graph = self.0.machine.graph();
        (0..graph.slot_count() as u32).map(|slot| graph.slot_name(slot)).collect()
    }

    /// The numbers of units, slots, terms and clauses.
    fn sizes(&self) -> [usize; 4] {
        let graph = self.0.machine.graph();
        [graph.units().len(), graph.slot_count(), graph.term_count(), graph.clauses().len()]
    }

    fn offset(&self) -> f64 {
        self.0.machine.offset()
    }

    fn weights<'py>(&self, py: Python<'py>) -> Bytes<'py> {
        floats(py, self.0.machine.weights())
    }

    /// Each term's order, and the slots of one term after another.
    fn terms<'py>(&self, py: Python<'py>) -> PyResult<[Bound<'py, PyByteArray>; 2]> {
        let (mut orders, mut members) = (Vec::new(), Vec::new());
        self.0.machine.graph().for_each_term(|_, slots| {
            orders.push(slots.len() as u32);
            members.extend(slots);
        });
        Ok([indices(py, &orders)?, indices(py, &members)?])
    }

    fn origin<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (origin, facts) = (&self.0.machine.origin, PyDict::new(py));
        for (name, values) in [("errors", &origin.errors), ("stability", &origin.stability)] {
            facts.set_item(name, values.as_ref().map(|values| floats(py, values)).transpose()?)?;
        }
        facts.set_item("curve", &origin.curve)?;
        facts.set_item("notes", origin.notes())?;
        Ok(facts)
    }

    /// The contacts, or else the pairs over 0/1 or ±1 units, as columns.
    fn network<'py>(
        &self,
        py: Python<'py>,
        contacts: bool,
        bits: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (machine, coding) = (&self.0.machine, if bits { Coding::Binary } else { Coding::Spin });
        let network = whole(py, &None, |_| match contacts {
            true => evaluate::contacts(machine),
            false => Ok(Network::of(machine, coding)),
        })?;
        let columns = PyDict::new(py);
        let names: Vec<&str> = network.nodes.iter().map(|node| node.name.as_str()).collect();
        columns.set_item("names", names)?;
        columns.set_item("links", indices(py, network.links.as_flattened())?)?;
        columns.set_item("weight", floats(py, &network.weights)?)?;
        for (name, values) in [("error", &network.errors), ("stability", &network.stability)] {
            values.iter().try_for_each(|values| columns.set_item(name, floats(py, values)?))?;
        }
        Ok(columns)
    }

    fn page(&self, py: Python) -> PyResult<String> {
        whole(py, &None, |watch| report::page(&self.0.machine, None, &Default::default(), watch))
    }

    fn with_weights(&self, py: Python, weights: Array<f64>) -> PyResult<Self> {
        guarded(py, || reweighted(&self.0.machine, weights.values).map(Self::from))
    }

    fn scaled(&self, py: Python, factor: f64) -> PyResult<Self> {
        guarded(py, || self.0.machine.scaled(factor).map(Self::from))
    }

    fn energies<'py>(&self, py: Python<'py>, states: Array<u8>) -> Bytes<'py> {
        let machine = &self.0.machine;
        let energies: Vec<f64> = whole(py, &None, |watch| {
            let states = states.into_states(machine.units())?;
            if states.cells().contains(&UNKNOWN) {
                return Err(invalid("an energy needs a state of every unit, hidden ones too"));
            }
            let rows = (0..states.len()).into_par_iter().filter(|_| !watch.is_stopped());
            Ok(rows.map(|row| machine.energy(states.row(row))).collect())
        })?;
        floats(py, &energies)
    }
}

/// Other weights on the same graph. What was known of the old ones is forgotten.
pub fn reweighted(
    machine: &heatbath::Machine,
    weights: Vec<f64>,
) -> heatbath::Result<heatbath::Machine> {
    let mut new = heatbath::Machine::new(machine.graph().clone(), weights, machine.offset())?;
    if !machine.clause_costs().is_empty() {
        let clauses = machine.graph().clauses().iter().cloned();
        new = new.with_clauses(clauses.zip(machine.clause_costs().iter().copied()).collect())?;
    }
    let Origin { sense, image, ref base_rates, .. } = machine.origin;
    new.origin = Origin { sense, image, base_rates: base_rates.clone(), ..Origin::default() };
    Ok(new)
}
