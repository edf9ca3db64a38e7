//! Data: rows of states, with weights and gaps.

mod counts;
mod design;
mod order;
mod reweighting;

pub(crate) use design::Design;

use crate::machine::{Graph, Kind, Spelling, Unit};
use crate::{Error, Machine, Result, States, UNKNOWN};
use rand::{Rng, RngExt};
use std::collections::BTreeMap;

/// What a table's cells hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Cells {
    /// State numbers, or [`UNKNOWN`] where a value is missing.
    States,
    /// Grey levels: a cell over 255 is the probability of being on.
    Grey,
}

/// What the rows' weights mean.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Weighting {
    /// How often each row was seen or, if they sum to 1, its probability.
    Counts,
    /// Each sequence's share of the one count that its relatives have together.
    Relatives,
    /// Survey weights: each row was seen once, and stands for its weight's share of the population.
    Sampling,
}

/// Rows of data, with a column for each visible unit. [`read_table`](crate::formats::read_table)
/// gives one from a file.
///
/// ```
/// use heatbath::machine::{Spelling, Unit};
/// use heatbath::{States, Table, UNKNOWN, table::Cells};
///
/// let columns = vec![
///     Unit::visible("smokes", Spelling::binary("no", "yes")),
///     Unit::visible("diet", Spelling::categorical(["fish", "meat", "vegan"])?),
/// ];
/// let rows = States::from_rows(2, [[0, 2], [1, 1], [1, UNKNOWN]]);
/// let table = Table::new(columns, rows, Cells::States)?.weighted(vec![5.0, 3.0, 1.0])?;
/// assert_eq!(table.counts(), [vec![5.0, 4.0], vec![0.0, 3.0, 5.0]]);
/// # Ok::<(), heatbath::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Table {
    columns: Vec<Unit>,
    rows: States,
    cells: Cells,
    has_gaps: bool,
    weights: Option<Vec<f64>>,
    weighting: Weighting,
    /// The height and width of the image that a row forms.
    pub image: Option<[usize; 2]>,
    /// What its reader did to the cells, which a machine that learns from it remembers.
    pub preprocessing: crate::machine::Preprocessing,
}

impl Table {
    /// A table in which every row counts once.
    pub fn new(columns: Vec<Unit>, rows: States, cells: Cells) -> Result<Self> {
        if rows.is_empty() || columns.is_empty() {
            return Err(Error::invalid("the data needs at least one row and one column"));
        }
        if rows.width() != columns.len() {
            let (width, count) = (rows.width(), columns.len());
            return Err(Error::invalid(format!(
                "rows of {width} cells do not fit {count} columns"
            )));
        }
        let counts: Vec<u8> = columns.iter().map(|unit| unit.state_count() as u8).collect();
        let is_sound = |row: &[u8]| {
            let cells = row.iter().zip(&counts);
            cells.fold(true, |sound, (&cell, &count)| sound & (cell < count || cell == UNKNOWN))
        };
        let sound = match cells {
            Cells::States => rows.rows().all(is_sound),
            Cells::Grey => columns.iter().all(|unit| unit.kind() == Kind::Binary),
        };
        let numeric = (0..columns.len()).filter(|&column| columns[column].kind().is_numeric());
        if !numeric.eq(rows.numeric_columns().iter().copied()) {
            return Err(Error::invalid("the numeric columns, and no others, must hold numbers"));
        }
        for &column in rows.numeric_columns() {
            if (0..rows.len()).any(|row| rows.number(row, column).is_infinite()) {
                let name = &columns[column].name;
                return Err(Error::invalid(format!("column {name:?} holds an infinite number")));
            }
        }
        if !sound {
            return Err(Error::invalid("a cell must be UNKNOWN or a state of its column"));
        }
        Ok(Self {
            has_gaps: cells == Cells::States && rows.cells().contains(&UNKNOWN),
            columns,
            rows,
            cells,
            weights: None,
            weighting: Weighting::Counts,
            image: None,
            preprocessing: Default::default(),
        })
    }

    /// Rows of 0, 1 and [`UNKNOWN`], under columns named 1, 2, ….
    pub fn from_bits(rows: States) -> Result<Self> {
        Self::new(Unit::numbered(rows.width(), &Spelling::bits()), rows, Cells::States)
    }

    /// Rows with a [number](States::from_numbers) in each cell, and NaN in each gap.
    pub fn from_numbers<R: AsRef<[f64]>>(
        columns: Vec<Unit>,
        rows: impl IntoIterator<Item = R>,
    ) -> Result<Self> {
        let rows = States::from_numbers(columns.iter().map(|unit| unit.kind().is_numeric()), rows);
        Self::new(columns, rows, Cells::States)
    }

    /// Counts each row so many times. Weights that sum to 1 are an exact distribution.
    pub fn weighted(self, weights: Vec<f64>) -> Result<Self> {
        let total: f64 = weights.iter().sum();
        let sound = weights.iter().all(|&weight| weight >= 0.0) && total > 0.0 && total.is_finite();
        if weights.len() != self.rows.len() || !sound {
            return Err(Error::invalid(
                "each row needs a finite weight of 0 or more, and not all may be 0",
            ));
        }
        Ok(Self { weights: Some(weights), ..self })
    }

    /// Gives the rows survey weights, in place of any others. Only their ratios matter: they are
    /// scaled so that the [total](Self::total_weight) is the effective sample size `(Σw)² / Σw²`
    /// (Kish 1965).
    pub fn sampled(self, weights: Vec<f64>) -> Result<Self> {
        let mut table = Self { weighting: Weighting::Sampling, ..self.weighted(weights)? };
        let total = table.total_weight();
        if let Some(weights) = &mut table.weights {
            let squares: f64 = weights.iter().map(|weight| (weight / total).powi(2)).sum();
            weights.iter_mut().for_each(|weight| *weight = *weight / total / squares);
        }
        Ok(table)
    }

    /// Whether the weights are [survey weights](Self::sampled).
    pub fn is_sampled(&self) -> bool {
        self.weighting == Weighting::Sampling
    }

    /// The columns.
    pub fn columns(&self) -> &[Unit] {
        &self.columns
    }

    /// The cells, as stored.
    pub fn rows(&self) -> &States {
        &self.rows
    }

    /// What the cells hold.
    pub fn cells(&self) -> Cells {
        self.cells
    }

    /// How many times a row counts.
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The sum of the rows' weights.
    pub fn total_weight(&self) -> f64 {
        self.weights.as_ref().map_or(self.rows.len() as f64, |weights| weights.iter().sum())
    }

    /// Whether the weights are probabilities: fractions that sum to 1, to within rounding by hand.
    pub fn is_distribution(&self) -> bool {
        let fractional = self.weights.iter().flatten().any(|weight| weight.fract() != 0.0);
        fractional
            && self.weighting == Weighting::Counts
            && (self.total_weight() - 1.0).abs() < 5e-3
    }

    /// The number of missing cells.
    pub(crate) fn gap_count(&self) -> usize {
        let cells = if self.cells == Cells::States { self.rows.cells() } else { &[] };
        cells.iter().filter(|&&cell| cell == UNKNOWN).count()
    }

    /// A row's weight, or 0 if it has no known cell. Such a row has probability 1 under any machine,
    /// and would flatter a mean likelihood.
    pub(crate) fn known_weight(&self, row: usize) -> f64 {
        let is_unknown = self.has_gaps && self.rows.row(row).iter().all(|&cell| cell == UNKNOWN);
        if is_unknown { 0.0 } else { self.weight(row) }
    }

    /// Whether any cell is missing.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// The entropy of the rows' own distribution in nats, which is the lowest loss that any machine
    /// can have on them. Gaps, grey levels and real columns leave it undefined.
    pub fn entropy(&self) -> Option<f64> {
        if self.cells == Cells::Grey || self.has_gaps() || self.rows.has_numbers() {
            return None;
        }
        let (mut shares, total) = (BTreeMap::new(), self.total_weight());
        for (index, row) in self.rows.rows().enumerate() {
            *shares.entry(row).or_insert(0.0) += self.weight(index) / total;
        }
        let shares = shares.into_values().filter(|&share: &f64| share > 0.0);
        Some(shares.map(|share| -share * share.ln()).sum())
    }

    /// Whether these are the rows that a machine learned from: about as many, with every state as
    /// frequent to within a twentieth of its standard error.
    pub fn is_training_of(&self, machine: &Machine) -> bool {
        let (graph, origin) = (machine.graph(), &machine.origin);
        let is_as_long = |rows: f64| (0.8..1.25).contains(&(self.total_weight() / rows));
        let rates = origin.base_rates.as_ref().filter(|_| self.check_fits(graph).is_ok());
        let Some(rates) = rates.filter(|_| origin.training.rows.is_some_and(is_as_long)) else {
            return false;
        };
        let (mut squares, mut states) = (0.0, 0.0);
        for (column, (unit, counts)) in graph.visible().into_iter().zip(self.counts()).enumerate() {
            if graph.units()[unit].kind().is_numeric() {
                let [mean, deviation] = self.moments(column);
                let shift = (mean - machine.potential(unit).centre) / deviation;
                (squares, states) = (squares + counts[0] * shift * shift, states + 1.0);
                continue;
            }
            let rates = match &rates[graph.slots(unit)] {
                &[on] => vec![1.0 - on, on],
                rates => rates.to_vec(),
            };
            // States with under one count got a pseudocount, and the others may have got half a count.
            let seen = || counts.iter().zip(&rates).filter(|(count, _)| **count >= 1.0);
            let [plain, raised] = [0.0, 0.5].map(|added| {
                let scale = seen().map(|own| own.0 + added).sum::<f64>()
                    / seen().map(|own| own.1).sum::<f64>();
                seen()
                    .map(|(count, rate)| (count + added - scale * rate).powi(2) / count)
                    .sum::<f64>()
            });
            squares += if self.is_reweighted() { plain.min(raised) } else { plain };
            states += seen().count() as f64;
        }
        squares < 0.5 * 0.05f64.powi(2) * states
    }

    /// Copies one row's states; each grey level is a fresh Bernoulli draw.
    pub(crate) fn draw_row(&self, index: usize, random: &mut impl Rng, states: &mut [u8]) {
        let row = self.rows.row(index);
        match self.cells {
            Cells::States => states.copy_from_slice(row),
            Cells::Grey => {
                let mut draws = [0u16; 256];
                for (states, levels) in states.chunks_mut(256).zip(row.chunks(256)) {
                    random.fill(&mut draws[..levels.len()]);
                    for ((state, &level), draw) in states.iter_mut().zip(levels).zip(draws) {
                        *state = u8::from(draw.min(u16::MAX - 1) < u16::from(level) * 257);
                    }
                }
            }
        }
    }

    /// Changes each number of the numeric columns, given the column's place among those.
    pub(crate) fn map_numbers(&mut self, change: impl Fn(usize, f64) -> f64) {
        let columns = self.rows.numeric_columns().to_vec();
        for row in 0..self.rows.len() {
            for (place, &column) in columns.iter().enumerate() {
                let number = change(place, self.rows.number(row, column));
                self.rows.set_number(row, column, number);
            }
        }
    }

    /// Some rows with their numbers; each grey level is a fresh Bernoulli draw.
    pub(crate) fn draw_rows(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        random: &mut impl Rng,
    ) -> States {
        let mut drawn = self.rows.picked(rows.clone());
        if self.cells == Cells::Grey {
            rows.enumerate()
                .for_each(|(place, row)| self.draw_row(row, random, drawn.row_mut(place)));
        }
        drawn
    }

    /// The same data with every grey level drawn once.
    pub fn drawn(&self, random: &mut impl Rng) -> Self {
        let mut drawn = Self { cells: Cells::States, ..self.clone() };
        (0..self.rows.len()).for_each(|row| self.draw_row(row, random, drawn.rows.row_mut(row)));
        drawn
    }

    /// Checks that there is a column for each visible unit.
    pub(crate) fn check_fits(&self, graph: &Graph) -> Result<()> {
        let (columns, units) = (self.columns.len(), graph.visible().len());
        if columns != units {
            return Err(Error::invalid(format!(
                "the data has {columns} columns, but the machine has {units} visible units"
            )));
        }
        let mut pairs = self.columns.iter().zip(graph.units().iter().filter(|unit| !unit.hidden));
        let unlike = pairs.find(|(column, unit)| column.state_count() != unit.state_count());
        let Some((column, unit)) = unlike else { return Ok(()) };
        if column.kind().is_numeric() || unit.kind().is_numeric() {
            let [found, wanted] = [column, unit].map(Unit::kind);
            return Err(Error::invalid(format!(
                "column {:?} is {found}, but the machine's unit {:?} is {wanted}",
                column.name, unit.name
            )));
        }
        let (found, wanted) = (column.state_count(), unit.state_count());
        Err(Error::invalid(format!(
            "column {:?} has {found} states, but the machine's unit {:?} has {wanted}",
            column.name, unit.name
        )))
    }
}
