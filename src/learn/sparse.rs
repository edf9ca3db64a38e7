//! Chooses a sparse graph along a path of L1 penalties on the pseudolikelihood.
//!
//! Each graph is judged by its own fit without the L1 penalty, which would otherwise let in false
//! edges to make up for what it takes from the true ones.

use super::completion::Completion;
use super::data::Data;
use super::descent::{Descent, Loss};
use super::errors::Curvature;
use super::problem::Problem;
use super::pseudo::{COPIES, PseudoLoss, settle};
use super::{Settings, WEAK_PENALTY};
use crate::job::Job;
use crate::machine::{Block, Graph};
use crate::{Error, Machine, Observer, Progress, Result, Table, seed};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::HashSet;

const MOST_PENALTIES: usize = 40;
const RATIO: f64 = 0.75;
/// The path ends after so many new graphs in a row have done worse than the best.
const PATIENCE: usize = 2;
pub(super) const FOLDS: usize = 5;
const USUAL_GAMMA: f64 = 0.25;
/// Fits end when a step would gain less than this, in nats over all rows.
const TOLERANCE: f64 = 0.05;

/// How a sparse graph is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Selection {
    /// The extended Bayesian information criterion, which seeks the true graph
    #[default]
    Ebic,
    /// Five-fold cross-validation, which seeks the best predictions and keeps more edges
    Cv,
}

/// A graph on the path, as a machine whose other couplings are zero.
#[derive(Clone)]
struct Candidate {
    machine: Machine,
    /// Minus its log pseudolikelihood, per row.
    loss: f64,
}

impl Candidate {
    fn size(&self) -> usize {
        self.machine.couplings().iter().filter(|&&weight| weight != 0.0).count()
    }
}

struct Path<'a> {
    problem: &'a Problem,
    completion: Completion,
    loss: PseudoLoss,
    rows: f64,
    observer: &'a dyn Observer,
}

/// The chosen graph, at temperature 1 with the weights that pseudolikelihood gives it.
pub(super) fn choose(
    problem: &Problem,
    data: &Data,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<Machine> {
    if data.table.is_distribution() {
        return Err(Error::invalid(
            "--sparse weighs edges against the number of rows; give weights that are counts",
        ));
    }
    let watcher =
        |_| observer.observe(Progress { stage: "choosing edges", fraction: 0.0, figure: None });
    let mut path = Path::new(problem, data, settings.seed, &watcher)?;
    let strongest = path.strongest_pull()?;
    let best = match settings.sparse {
        Some(Selection::Cv) => {
            let job =
                Folds { table: Cow::Borrowed(data.table), settings: settings.clone(), strongest };
            let folds = job.spread(&Vec::from_iter(0..FOLDS), observer)?;
            let sum = |step: usize| {
                folds.iter().map(|losses| losses[step.min(losses.len() - 1)]).sum::<f64>()
            };
            let best = (0..MOST_PENALTIES).min_by(|&a, &b| sum(a).total_cmp(&sum(b))).unwrap_or(0);
            path.follow(strongest, best + 1, |_| Ok(None))?.0
        }
        _ => path.by_ebic(strongest, settings.gamma.unwrap_or(USUAL_GAMMA))?,
    };
    on_own_graph(&best.machine, true)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Folds<'a> {
    table: Cow<'a, Table>,
    settings: Settings,
    strongest: f64,
}

impl Job for Folds<'_> {
    const NAME: &'static str = "folds";
    type Task = usize;
    type Outcome = Vec<f64>;

    fn perform(&self, &fold: &usize, observer: &dyn Observer) -> Result<Vec<f64>> {
        let watcher = |_| {
            observer.observe(Progress { stage: "cross-validating", fraction: 0.0, figure: None })
        };
        let (problem, data) =
            (Problem::new(&self.table, &self.settings)?, Data::whole(&self.table));
        held_out_losses(&problem, &data, &self.settings, self.strongest, fold, &watcher)
    }
}

/// What the rows of one fold lose at each penalty, with the graphs fitted to the other rows.
fn held_out_losses(
    problem: &Problem,
    data: &Data,
    settings: &Settings,
    strongest: f64,
    fold: usize,
    observer: &dyn Observer,
) -> Result<Vec<f64>> {
    let (kept, held) = data.fold(fold, FOLDS, settings.block, &mut seed::stream(settings.seed, 8));
    if kept.members.is_empty() || held.members.is_empty() {
        return Err(Error::invalid(
            "there are too few rows, or blocks, to cross-validate; leave out --select",
        ));
    }
    let mut path = Path::new(problem, &kept, settings.seed, observer)?;
    // Gaps are drawn from no graph of the path, so that none is judged by its own guesses.
    let mut unseen = Completion::new(problem.graph(), &held, COPIES, settings.seed);
    if !unseen.groups.is_empty() {
        unseen.draw(&path.dense_fit(problem.start.clone())?);
    }
    let mut judge = PseudoLoss::new(problem, &unseen, 0.0)?;
    let judge = |candidate: &Candidate| {
        Ok(Some(held.total() * judge.at(candidate.machine.clone(), observer)?.loss))
    };
    Ok(path.follow(strongest, MOST_PENALTIES, judge)?.1)
}

impl<'a> Path<'a> {
    fn new(
        problem: &'a Problem,
        data: &Data,
        seed: u64,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let (mut completion, rows) =
            (Completion::new(problem.graph(), data, COPIES, seed), data.total());
        completion.draw(&problem.start);
        let loss = PseudoLoss::new(problem, &completion, 2.0 * WEAK_PENALTY / rows)?;
        let (mut path, mut machine) =
            (Self { problem, completion, loss, rows, observer }, problem.start.clone());
        for _ in 0..if path.completion.groups.is_empty() { 0 } else { 4 } {
            machine = path.dense_fit(machine)?;
            path.completion.draw(&machine);
            path.loss = PseudoLoss::new(problem, &path.completion, path.loss.decay)?;
        }
        Ok(path)
    }

    fn dense_fit(&mut self, start: Machine) -> Result<Machine> {
        Ok(settle(
            self.problem,
            &mut self.loss,
            start,
            (0.5 / self.rows.sqrt(), false),
            1.0 / self.rows,
            self.observer,
        )?
        .0)
    }

    fn refit(&mut self, start: Machine) -> Result<Candidate> {
        let (machine, loss) = settle(
            self.problem,
            &mut self.loss,
            start,
            (0.0, true),
            TOLERANCE / self.rows,
            self.observer,
        )?;
        Ok(Candidate { machine, loss })
    }

    fn no_edges(&mut self) -> Result<Candidate> {
        let mut machine = self.problem.start.clone();
        machine.weights_mut()[self.problem.means.len()..].fill(0.0);
        self.refit(machine)
    }

    /// The least penalty per row that leaves no edge.
    fn strongest_pull(&mut self) -> Result<f64> {
        let start = self.no_edges()?.machine;
        let descent = Descent::new(self.problem, &mut self.loss, 0.0, start, self.observer)?;
        Ok(descent.slopes()[self.problem.means.len()..]
            .iter()
            .fold(0.0, |top: f64, slope| top.max(slope.abs().into())))
    }

    /// Lowers the penalty until `judge` has long found no better graph, or for `most` penalties.
    /// Gives the last graph, and the judgement at each penalty.
    fn follow(
        &mut self,
        strongest: f64,
        most: usize,
        mut judge: impl FnMut(&Candidate) -> Result<Option<f64>>,
    ) -> Result<(Candidate, Vec<f64>)> {
        let mut candidate = self.no_edges()?;
        let (mut shrunk, mut scores, mut worse) =
            (candidate.machine.clone(), Vec::from_iter(judge(&candidate)?), 0);
        for step in 1..most {
            let pull = strongest * RATIO.powi(step as i32);
            shrunk = settle(
                self.problem,
                &mut self.loss,
                shrunk,
                (pull, false),
                10.0 * TOLERANCE / self.rows,
                self.observer,
            )?
            .0;
            // Edges that stay begin at their last fit.
            let (mut start, mut same) = (shrunk.clone(), true);
            for (weight, &old) in start
                .weights_mut()
                .iter_mut()
                .zip(candidate.machine.weights())
                .skip(self.problem.means.len())
            {
                same &= (*weight == 0.0) == (old == 0.0);
            }
            if !same {
                candidate = self.refit(start)?;
            }
            if let Some(score) = judge(&candidate)? {
                worse = if scores.iter().all(|&old| score < old) {
                    0
                } else {
                    worse + usize::from(!same)
                };
                scores.push(score);
            }
            if worse >= PATIENCE || pull * self.rows < 0.5 {
                break;
            }
        }
        Ok((candidate, scores))
    }

    /// The best graph of the path, or of those that pruning its last one leads through, by the
    /// criterion of Foygel and Drton (2010).
    fn by_ebic(&mut self, strongest: f64, gamma: f64) -> Result<Candidate> {
        let units = self.problem.start.units().len() as f64;
        let cost = self.rows.ln().max(1.0) + 4.0 * gamma * units.ln();
        // Minus the log pseudolikelihood is near minus twice the log-likelihood, in its changes.
        let told = self.rows * self.completion.known_share();
        let mut best: Option<(f64, Candidate)> = None;
        let mut judge = |candidate: &Candidate| {
            let score = told * candidate.loss + cost * candidate.size() as f64;
            if best.as_ref().is_none_or(|best| score < best.0) {
                best = Some((score, candidate.clone()));
            }
            Ok(Some(score))
        };
        let mut candidate = self.follow(strongest, MOST_PENALTIES, &mut judge)?.0;
        while let Some(pruned) = self.pruned(&candidate.machine, cost)? {
            candidate = self.refit(pruned)?;
            judge(&candidate)?;
        }
        Ok(best.expect("the empty graph was judged").1)
    }

    /// The machine without the weakest of the edges that are not worth their cost, if there are any.
    /// Of two such edges at one unit, either may stand in for the other, so only trifles go together.
    fn pruned(&self, machine: &Machine, cost: f64) -> Result<Option<Machine>> {
        let own = on_own_graph(machine, false)?;
        let problem = self.problem.starting_from(own);
        let variances = Curvature::on(&problem, self.completion.clone()).variances(
            &problem.start,
            WEAK_PENALTY,
            f64::MAX,
            self.observer,
        )?;
        let (biases, mut weak) = (problem.means.len(), Vec::new());
        let mut variances = variances.of_weights[biases..].iter();
        machine.graph().for_each_term(|term, slots| {
            if term >= biases && machine.weights()[term] != 0.0 {
                let worth =
                    machine.weights()[term].powi(2) / variances.next().expect("each edge has one");
                weak.extend((worth < cost).then(|| (worth, term, slots.to_vec())));
            }
        });
        weak.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut pruned, mut losses) = (machine.clone(), vec![0.0; biases]);
        for (worth, term, slots) in &weak {
            if slots.iter().all(|&slot| losses[slot as usize] + worth < cost) {
                slots.iter().for_each(|&slot| losses[slot as usize] += worth);
                let weight = std::mem::take(&mut pruned.weights_mut()[*term]);
                if let (&[a, b], true) = (&slots[..], problem.learns_biases) {
                    pruned.weights_mut()[a as usize] += weight * problem.means[b as usize];
                    pruned.weights_mut()[b as usize] += weight * problem.means[a as usize];
                }
            }
        }
        Ok((!weak.is_empty()).then_some(pruned))
    }
}

/// The machine without its couplings of zero, in the same order. With `whole_tables`, categorical
/// units that are coupled at all keep every weight between them.
fn on_own_graph(machine: &Machine, whole_tables: bool) -> Result<Machine> {
    let (graph, mut linked) = (machine.graph(), HashSet::new());
    let units = |slots: &[u32]| slots.iter().map(|&slot| graph.unit_of(slot)).collect::<Vec<_>>();
    let whole_tables = whole_tables && !graph.is_binary();
    graph.for_each_term(|term, slots| {
        linked.extend((whole_tables && machine.weights()[term] != 0.0).then(|| units(slots)))
    });
    let (mut blocks, mut weights) = (Vec::new(), machine.biases().to_vec());
    for (block, mut terms) in graph.numbered_blocks() {
        let mut kept = Vec::new();
        block.for_each_term(|slots| {
            let weight = machine.weights()[terms.next().unwrap_or_default()];
            if weight != 0.0 || (whole_tables && linked.contains(&units(slots))) {
                kept.push(slots.to_vec());
                weights.push(weight);
            }
        });
        match (block, blocks.last_mut()) {
            (Block::Products(_), _) => blocks.push(Block::Products(kept)),
            (_, Some(Block::Edges(edges))) => edges.extend(kept.concat().as_chunks::<2>().0),
            _ => blocks.push(Block::Edges(kept.concat().as_chunks().0.to_vec())),
        }
    }
    Machine::new(Graph::new(graph.units().to_vec(), blocks)?, weights, machine.offset())
}
