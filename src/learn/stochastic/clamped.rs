//! Term means with the data clamped.

use super::runs::Runs;
use crate::chains::{self, Betas, Chains, Rule, Setup};
use crate::exact::{self, Plan};
use crate::learn::data::Data;
use crate::learn::enumerated::ClampedSums;
use crate::statistics::resample;
use crate::vector::singles;
use crate::{Machine, Result, States, UNKNOWN, seed};
use rand::RngExt;
use rand::seq::SliceRandom;

/// Sweeps that bring a row's remembered free units up to date with the weights.
const SETTLING_SWEEPS: usize = 2;

pub(super) enum Clamped<'a> {
    /// No unit is ever free, so the means never change.
    Fixed(Vec<f32>),
    /// All rows, each summed over its free units.
    Exact(ClampedSums),
    /// A batch of rows at a time, each in a chain.
    Batches(Box<Batches<'a>>),
    /// Fresh runs, each holding a row drawn from the data.
    Runs { runs: Runs, data: Data<'a>, random: seed::Random },
}

/// The terms' means over complete rows, counted by chains that hold them.
pub(in crate::learn) fn fixed_means(machine: &Machine, data: &Data) -> Vec<f64> {
    // A page is summed in single precision.
    const PAGE: usize = 2048;
    let mut members = data.merged().members;
    // Rows of equal weight are counted faster.
    members.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut chains =
        chains::start(machine, PAGE.min(members.len()), &Setup::default()).expect("device");
    let (mut means, total) = (vec![0.0; machine.weights().len()], data.total());
    for page in members.chunks(PAGE) {
        let rows = page.iter().map(|&(row, _)| data.table.rows().row(row));
        chains.clamp(&States::from_rows(machine.units().len(), rows));
        let mut sums = vec![0.0; means.len()];
        chains
            .add_term_sums(
                &page.iter().map(|&(_, weight)| weight as f32).collect::<Vec<_>>(),
                &mut sums,
            )
            .expect("device");
        means.iter_mut().zip(sums).for_each(|(mean, sum)| *mean += f64::from(sum) / total);
    }
    means
}

impl Clamped<'_> {
    /// `machine` is read only by the exact kind and by runs.
    pub fn add_means(&mut self, machine: &Machine, sums: &mut [f32]) -> Result<()> {
        let mut add =
            |means: &[f32]| sums.iter_mut().zip(means).for_each(|(sum, mean)| *sum += mean);
        match self {
            Self::Fixed(means) => add(means),
            Self::Exact(exact) => add(&singles(&exact.at(machine)?.1)),
            Self::Runs { runs, data, random } => {
                let (graph, rows) =
                    (machine.graph(), data.picked(runs.count(), random).drawn(random)?);
                let visible = graph.visible();
                let rows = rows.rows().rows().map(|row| exact::widened(graph, &visible, row));
                runs.add_means(machine, &States::from_rows(graph.units().len(), rows), 1.0, sums);
            }
            Self::Batches(batches) => {
                batches.advance();
                batches.chains.add_term_sums(&batches.weights, sums).expect("device");
            }
        }
        Ok(())
    }
}

/// Shuffled rows of the data, with their hidden and missing units drawn.
pub(super) struct Batches<'a> {
    pub chains: Box<dyn Chains>,
    /// The weight of each chain that holds a row of this batch.
    pub weights: Vec<f32>,
    data: Data<'a>,
    visible: Vec<usize>,
    /// What is left of the epoch, as places in the data.
    queue: Vec<usize>,
    rows: States,
    /// Each row's last state, a bit to a unit if all are binary, where free units need sweeps.
    memory: Option<Vec<Vec<u8>>>,
    binary: bool,
    random: seed::Random,
}

impl<'a> Batches<'a> {
    /// Batches of `size` rows, in siblings of `origin`.
    pub fn new(
        machine: &Machine,
        origin: &dyn Chains,
        data: &Data<'a>,
        size: usize,
        seed: u64,
    ) -> Self {
        let graph = machine.graph();
        let visible = graph.visible();
        let row = exact::widened(graph, &visible, &vec![0; visible.len()]);
        // For a binary machine, chains put an independent hidden unit's exact mean for its state.
        let independent = graph.is_binary()
            && !data.table.has_gaps()
            && Plan::new(graph, &row, 0.0).is_some_and(|plan| plan.is_closed_form());
        Self {
            chains: origin.sibling(size, seed).expect("device"),
            weights: Vec::new(),
            memory: (!independent).then(|| vec![Vec::new(); data.members.len()]),
            data: data.clone(),
            binary: graph.is_binary(),
            visible,
            queue: Vec::new(),
            rows: States::filled(size, row.len(), UNKNOWN),
            random: seed::stream(seed, 1),
        }
    }

    pub fn steps_per_epoch(&self) -> usize {
        self.data.members.len().div_ceil(self.rows.len())
    }

    /// Clamps the next rows.
    pub fn advance(&mut self) {
        let places = self.next_places();
        let visible_first = self.visible.last() == Some(&(self.visible.len() - 1));
        let mut cells = vec![0; self.visible.len()];
        for (chain, &place) in places.iter().cycle().take(self.rows.len()).enumerate() {
            let row = self.rows.row_mut(chain);
            self.data.table.draw_row(self.data.members[place].0, &mut self.random, &mut cells);
            match visible_first {
                true => row[..cells.len()].copy_from_slice(&cells),
                false => {
                    self.visible.iter().zip(&cells).for_each(|(&unit, &cell)| row[unit] = cell)
                }
            }
        }
        let Some(memory) = &mut self.memory else { return self.chains.clamp(&self.rows) };
        let mut last = States::filled(places.len(), self.rows.width(), UNKNOWN);
        places
            .iter()
            .enumerate()
            .for_each(|(chain, &place)| unpack(&memory[place], self.binary, last.row_mut(chain)));
        self.chains.set_states(&last);
        self.chains.clamp(&self.rows);
        let new_rows = places.iter().any(|&place| memory[place].is_empty());
        self.chains.sweep(
            Rule::HeatBath,
            Betas::unit(if new_rows { 5 * SETTLING_SWEEPS } else { SETTLING_SWEEPS }),
        );
        let states = self.chains.states(0..places.len()).expect("device");
        places.iter().zip(states.rows()).for_each(|(&place, state)| {
            memory[place] = if self.binary { pack(state) } else { state.to_vec() }
        });
    }

    /// States of all units for the next rows.
    pub fn next_states(&mut self) -> States {
        self.advance();
        self.chains.sweep(Rule::HeatBath, Betas::unit(1));
        self.chains.states(0..self.chains.count()).expect("device")
    }

    fn next_places(&mut self) -> Vec<usize> {
        let (members, size) = (&self.data.members, self.rows.len());
        if members.len() <= size {
            // Spare chains repeat the rows, and share their weight.
            let (copies, total) = (size / members.len(), self.data.total());
            let shares = members.iter().map(|(_, weight)| (weight / total / copies as f64) as f32);
            self.weights = shares.cycle().take(copies * members.len()).collect();
            return (0..self.weights.len()).map(|chain| chain % members.len()).collect();
        }
        // An epoch's last batch is filled from the next epoch.
        if self.queue.len() < size {
            let weights: Vec<f64> = members.iter().map(|&(_, weight)| weight).collect();
            let mut epoch = resample(&weights, weights.len(), self.random.random());
            epoch.shuffle(&mut self.random);
            epoch.append(&mut self.queue);
            self.queue = epoch;
        }
        self.weights = vec![1.0 / size as f32; size];
        self.queue.split_off(self.queue.len() - size)
    }
}

fn pack(state: &[u8]) -> Vec<u8> {
    let byte = |cells: &[u8]| cells.iter().rev().fold(0, |byte, cell| byte << 1 | cell);
    state.chunks(8).map(byte).collect()
}

fn unpack(bytes: &[u8], binary: bool, state: &mut [u8]) {
    if !binary {
        return state[..bytes.len()].copy_from_slice(bytes);
    }
    for (cells, byte) in state.chunks_mut(8).zip(bytes) {
        cells.iter_mut().enumerate().for_each(|(place, cell)| *cell = byte >> place & 1);
    }
}
