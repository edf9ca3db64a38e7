//! The textbook's data sets. Each can be listed whole, as equally likely rows, or drawn from.

use crate::machine::{Block, Graph, Spelling, Unit};
use crate::table::Cells;
use crate::{Error, Machine, Result, Setting, States, Table, message, seed};
use rand::RngExt;

/// The most cells that an ensemble may have.
const MAX_CELLS: f64 = 1e9;

/// A data set, in any size.
///
/// ```
/// use heatbath::ensembles::Ensemble;
///
/// let shifter = Ensemble::Shifter.whole(8)?;
/// assert_eq!((shifter.rows().len(), shifter.columns().len()), (768, 16));
/// # Ok::<(), heatbath::Error>(())
/// ```
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumMessage,
    strum::EnumString,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Ensemble {
    /// A square (side 4) whose rows, or whose columns, are each on or off
    BarsAndStripes,
    /// Random bits (8), and the same shifted left, not at all or right, with wrap-around
    Shifter,
    /// The shifter, and three last columns that name the shift
    #[strum(to_string = "labelled-shifter", serialize = "labeled-shifter")]
    LabelledShifter,
    /// Two groups of units (4), with the same single unit on in each
    Encoder,
    /// All rows of bits (4) with an even number on
    Parity,
}

fn numbered(prefix: &str, count: usize) -> impl Iterator<Item = String> {
    (1..=count).map(move |number| format!("{prefix}{number}"))
}

impl Ensemble {
    /// The size in the textbook.
    pub fn usual_size(self) -> usize {
        if matches!(self, Self::Shifter | Self::LabelledShifter) { 8 } else { 4 }
    }

    /// A row is one of so many kinds, with so many free bits, in so many columns.
    fn shape(self, size: usize) -> (usize, usize, f64) {
        let side = size as f64;
        match self {
            Self::BarsAndStripes => (2, size, side * side),
            Self::Shifter => (3, size, 2.0 * side),
            Self::LabelledShifter => (3, size, 2.0 * side + 3.0),
            Self::Encoder => (size, 0, 2.0 * side),
            Self::Parity => (1, size.saturating_sub(1), side),
        }
    }

    fn names(self, size: usize) -> Vec<String> {
        let groups = numbered("a", size).chain(numbered("b", size));
        match self {
            Self::BarsAndStripes => (0..size * size)
                .map(|cell| format!("r{}c{}", cell / size + 1, cell % size + 1))
                .collect(),
            Self::Shifter | Self::Encoder => groups.collect(),
            Self::LabelledShifter => {
                groups.chain(["left", "still", "right"].map(String::from)).collect()
            }
            Self::Parity => numbered("x", size).collect(),
        }
    }

    fn row(self, size: usize, kind: usize, bits: &[u8]) -> Vec<u8> {
        let shifted = || {
            bits.iter()
                .copied()
                .chain((0..size).map(|place| bits[(place + size + 1 - kind) % size]))
        };
        let single = |length: usize| (0..length).map(move |place| u8::from(place == kind));
        match self {
            Self::BarsAndStripes => {
                (0..size * size).map(|cell| bits[[cell / size, cell % size][kind]]).collect()
            }
            Self::Shifter => shifted().collect(),
            Self::LabelledShifter => shifted().chain(single(3)).collect(),
            Self::Encoder => single(size).chain(single(size)).collect(),
            Self::Parity => {
                bits.iter().copied().chain([bits.iter().fold(0, |odd, bit| odd ^ bit)]).collect()
            }
        }
    }

    fn check(self, size: usize, rows: f64) -> Result<()> {
        let columns = self.shape(size).2;
        if size < 2 {
            Err(Error::invalid("an ensemble's size must be at least 2"))
        } else if rows * columns > MAX_CELLS || columns > crate::machine::MAX_UNITS as f64 {
            let rows = if rows < 1e18 {
                rows.to_string()
            } else {
                format!("over 2^{}", self.shape(size).1)
            };
            Err(Error::invalid(message![
                format!("{rows} rows of {columns} columns do not fit in memory; choose a smaller "),
                Setting::Size,
                ", or draw fewer rows with ",
                Setting::Count
            ]))
        } else {
            crate::memory::check(rows * (3.0 * columns + 80.0), "this ensemble", "make fewer rows")
        }
    }

    fn table(self, size: usize, rows: impl Iterator<Item = Vec<u8>>) -> Result<Table> {
        let units: Vec<Unit> = self
            .names(size)
            .into_iter()
            .map(|name| Unit::visible(name, Spelling::bits()))
            .collect();
        let rows = States::from_rows(units.len(), rows);
        let mut table = Table::new(units, rows, Cells::States)?;
        table.image = match self {
            Self::BarsAndStripes => Some([size, size]),
            Self::Shifter | Self::Encoder => Some([2, size]),
            Self::LabelledShifter | Self::Parity => Some([1, table.columns().len()]),
        };
        Ok(table)
    }

    /// Every row, with repeats where two choices give the same one.
    pub fn whole(self, size: usize) -> Result<Table> {
        let (kinds, bits, _) = self.shape(size);
        self.check(size, kinds as f64 * (bits as f64).exp2())?;
        let row = |number: usize| {
            let free: Vec<u8> = (0..bits).rev().map(|bit| (number >> bit & 1) as u8).collect();
            self.row(size, number >> bits, &free)
        };
        self.table(size, (0..kinds << bits).map(row))
    }

    /// Independent rows.
    pub fn draw(self, size: usize, count: usize, seed: u64) -> Result<Table> {
        self.check(size, count as f64)?;
        let ((kinds, bits, _), mut random) = (self.shape(size), seed::stream(seed, 0));
        let row = |_| {
            let free: Vec<u8> = (0..bits).map(|_| random.random_range(0..2)).collect();
            self.row(size, random.random_range(0..kinds), &free)
        };
        self.table(size, (0..count).map(row))
    }
}

/// The encoder's starting machine (Ackley, Hinton and Sejnowski 1985), with every weight zero. Each
/// group is linked within itself and to just enough hidden units to number its states.
pub fn encoder_machine(size: usize) -> Result<Machine> {
    Ensemble::Encoder.check(size, 1.0)?;
    let mut units = Ensemble::Encoder.draw(size, 1, 0)?.columns().to_vec();
    units.extend(numbered("h", size.next_power_of_two().ilog2() as usize).map(Unit::hidden));
    let (group, all) = (size as u32, units.len() as u32);
    let blocks = vec![
        Block::Within(0..group),
        Block::Within(group..2 * group),
        Block::Between(0..2 * group, 2 * group..all),
    ];
    Ok(Machine::blank(Graph::new(units, blocks)?))
}
