//! The cells of numeric units, whatever file they came from.

use super::categories::MOST_NAMED;
use super::value::{BadColumn, Distinct, Value};
use super::{TableReader, as_argument, codes};
use crate::machine::{Kind, Unit};
use crate::{Result, Setting, States, memory, message};
use itertools::Itertools;

/// A product of two such numbers is still far from overflowing.
const LARGEST: f64 = 1e100;
/// In data for a machine, a number this many standard deviations from its centre may be a code.
const FAR_OUT: f64 = 6.0;

/// A column for each numeric unit.
pub(super) struct Numbers {
    /// The units, in rising order.
    pub units: Vec<usize>,
    /// Row after row. NaN is missing.
    pub cells: Vec<f64>,
}

/// What is kept of a column for its checks, each with its row.
#[derive(Clone, Default)]
struct Sketch {
    /// The numbers that could be points of a scale, or codes for missing.
    telling: Vec<Distinct>,
    /// The lowest and the highest of the others.
    range: Option<[(f64, usize); 2]>,
}

impl Sketch {
    fn see(&mut self, number: f64, row: usize) {
        if !codes::is_telling(number) {
            let [low, high] = self.range.get_or_insert([(number, row); 2]);
            if number < low.0 {
                *low = (number, row);
            } else if number > high.0 {
                *high = (number, row);
            }
        } else if let Some(seen) =
            self.telling.iter_mut().find(|seen| seen.value == Value::Number(number))
        {
            seen.count += 1;
        } else {
            self.telling.push(Distinct::number(number, row));
        }
    }

    fn into_values(self) -> Vec<Distinct> {
        let ends = self.range.into_iter().flatten().dedup();
        self.telling.into_iter().chain(ends.map(|(end, row)| Distinct::number(end, row))).collect()
    }
}

impl Numbers {
    /// Without rows as yet.
    pub fn new(units: &[Unit]) -> Self {
        let numeric = units.iter().positions(|unit| unit.kind().is_numeric());
        Self { units: numeric.collect(), cells: Vec::new() }
    }

    /// Refuses a number that its unit cannot have, a code for missing, and a constant column that is
    /// to be learned. The line to blame is a row, from 0.
    pub fn check(
        &self,
        units: &[Unit],
        is_image: bool,
        reader: &TableReader,
    ) -> std::result::Result<(), BadColumn> {
        let visible = reader.machine.map(|machine| (machine, machine.graph().visible()));
        // The centre and the spread that the machine has for a unit.
        let fitted = |unit: usize| {
            let (machine, places) = visible.as_ref()?;
            Some((machine.potential(places[unit]).centre, machine.origin.spreads.get(places[unit])))
        };
        let mut sketches = vec![Sketch::default(); self.units.len()];
        for (row, cells) in self.cells.chunks(self.units.len().max(1)).enumerate() {
            for (&number, &column, sketch) in itertools::izip!(cells, &self.units, &mut sketches) {
                let centre = || fitted(column).map_or(0.0, |(centre, _)| centre);
                let rule = match units[column].kind() {
                    _ if number.is_nan() => continue,
                    _ if number.is_infinite() => "a real column holds only finite numbers".into(),
                    _ if number.abs() > LARGEST => format!("no number may pass ±{LARGEST:e}"),
                    Kind::Rectified if number < centre() => {
                        format!("its unit is never below {}", centre())
                    }
                    Kind::Binomial(most) if f64::from((number as u8).min(most)) != number => {
                        format!("its unit counts from 0 to {most}")
                    }
                    _ => {
                        sketch.see(number, row);
                        continue;
                    }
                };
                let cause = format!("holds {number:?}, but {rule}; correct it, or make it missing");
                return Err(BadColumn { column, line: row, cause: cause.into() });
            }
        }
        let mut values = sketches.into_iter().map(Sketch::into_values).collect_vec();
        if reader.machine.is_none() {
            self.check_varying(units, &values)?;
        }
        if is_image || reader.knows_all_codes() {
            return Ok(());
        }
        for (values, &unit) in values.iter_mut().zip(&self.units) {
            let holds = |number| values.iter().any(|seen| seen.value == Value::Number(number));
            let runs_below_zero = holds(-1.0) && holds(-2.0);
            let is_suspect = |number: f64| match fitted(unit) {
                Some((centre, spread)) => {
                    spread.is_some_and(|spread| (number - centre).abs() > FAR_OUT * spread)
                        && codes::is_code(number)
                }
                None => !(runs_below_zero && (-9.0..0.0).contains(&number)),
            };
            values.retain(|seen| seen.value.number().is_some_and(is_suspect));
        }
        let usual = self.units.iter().map(|&unit| fitted(unit).map(|(centre, _)| centre));
        codes::check_numbers(&values.iter().map(Vec::as_slice).zip(usual).collect_vec())
            .map_err(|bad| BadColumn { column: self.units[bad.column], ..bad })
    }

    fn check_varying(
        &self,
        units: &[Unit],
        values: &[Vec<Distinct>],
    ) -> std::result::Result<(), BadColumn> {
        let constant = self.units.iter().zip(values).filter(|(_, values)| values.len() < 2);
        let Some((&column, values)) = constant.clone().next() else { return Ok(()) };
        let held = values.first().map_or("no number".into(), |seen| format!("only {}", seen.text));
        let names = constant.map(|(&unit, _)| as_argument(&units[unit].name)).collect_vec();
        let which = match names.len() {
            1 => "it".into(),
            count => format!("all {count} such columns"),
        };
        let drop = match names.len() <= MOST_NAMED {
            true => Setting::Drop.with(names.join(",")),
            false => Setting::Drop.into(),
        };
        let cause = format!("is constant: it holds {held}, so it has no variance to learn for ");
        let cause = message![cause, Setting::Real, format!("; leave {which} out with "), drop];
        Err(BadColumn { column, line: values.first().map_or(0, |seen| seen.line), cause })
    }

    /// Puts the numbers in their units' columns, beside the other units' states.
    pub fn beside(self, states: States) -> Result<States> {
        if self.units.is_empty() {
            return Ok(states);
        }
        memory::check_reading((size_of_val(&*self.cells) + states.cells().len()) as f64)?;
        let is_numeric = (0..states.width()).map(|unit| self.units.binary_search(&unit).is_ok());
        let rows = self.cells.chunks(self.units.len()).enumerate().map(|(row, cells)| {
            let mut numbers = states.numbers(row);
            self.units.iter().zip(cells).for_each(|(&unit, &number)| numbers[unit] = number);
            numbers
        });
        Ok(States::from_numbers(is_numeric, rows))
    }
}
