//! How long learning may go on: so many epochs, so much time, or what the learner thinks enough.

use super::{Settings, Stage};
use crate::machine::{Checkpoint, Origin};
use crate::{Error, Machine, Observer, Progress, Result};
use std::ops::ControlFlow;
use std::time::Instant;

/// The work that a second is taken to hold, where a part of a timed fit cannot watch the clock.
const WORK_PER_SECOND: f64 = 1e9;

pub(super) struct Budget {
    started: Instant,
    seconds: Option<f64>,
    epochs: Option<usize>,
    /// Where an earlier run left off.
    pub resumed: Option<Bookmark>,
    /// The share that is spent.
    spent: f64,
    /// Whether trials are over.
    in_last_stage: bool,
    /// Steps taken in this run.
    pub steps: usize,
    /// Whether the observer has asked for a stop.
    pub stopped: bool,
    /// Where scores are made.
    pub device: crate::Device,
}

/// What a checkpoint's notes say of its place in the fit.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    spent: f64,
    pub in_last_stage: bool,
    pub l2: f64,
}

impl Bookmark {
    fn read(origin: &Origin) -> Option<Self> {
        let Checkpoint { spent, in_last_stage } = origin.checkpoint?;
        Some(Self {
            spent,
            in_last_stage,
            l2: origin.training.l2.filter(|&l2| l2 >= 0.0 && l2.is_finite())?,
        })
    }
}

/// A part of the budget.
pub(super) struct Stretch<'a> {
    pub budget: &'a mut Budget,
    from: f64,
    to: f64,
    share_per_step: f64,
}

impl Budget {
    /// The work that a fit with hidden units gets where the user set no budget.
    pub const USUAL_WORK: f64 = 3e10;

    pub fn new(settings: &Settings) -> Result<Self> {
        let bookmark = settings.from.as_ref().and_then(|machine| Bookmark::read(&machine.origin));
        if settings.resume && bookmark.is_none() {
            return Err(Error::invalid(
                "this machine is no checkpoint; start from it with --from instead",
            ));
        }
        let resumed = bookmark.filter(|_| settings.resume);
        Ok(Self {
            started: Instant::now(),
            seconds: settings.time.map(|time| time.as_secs_f64().max(1e-9)),
            epochs: settings.epochs,
            resumed,
            spent: resumed.map_or(0.0, |bookmark| bookmark.spent),
            in_last_stage: false,
            steps: 0,
            stopped: false,
            device: settings.device,
        })
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint { spent: self.spent().min(1.0), in_last_stage: self.in_last_stage }
    }

    /// Makes a finished machine a checkpoint, from which a fit goes on to its errors.
    pub fn mark_unless_marked(machine: &mut Machine) {
        machine.origin.checkpoint.get_or_insert(Checkpoint { spent: 0.0, in_last_stage: true });
    }

    pub fn spent(&self) -> f64 {
        let before = self.resumed.map_or(0.0, |bookmark| bookmark.spent);
        let by_clock = self
            .seconds
            .map_or(0.0, |seconds| before + self.started.elapsed().as_secs_f64() / seconds);
        self.spent.max(by_clock)
    }

    /// An observer for a check within the fit, which also stops it when the time is well up.
    pub fn in_time<'a>(
        &'a self,
        stage: &'static str,
        observer: &'a dyn Observer,
    ) -> impl Observer + 'a {
        move |_| match self.spent() {
            spent if spent > 1.005 => ControlFlow::Break(()),
            fraction => {
                observer.observe(Progress { stage, fraction: fraction.min(1.0), figure: None })
            }
        }
    }

    /// The work that `share` of the budget is, given the `usual` work of the whole.
    pub fn work(&self, share: f64, usual: f64) -> f64 {
        share * self.seconds.map_or(usual, |seconds| seconds * WORK_PER_SECOND)
    }

    /// A stage's share of the budget, or what is left. Where the user set none, the whole budget
    /// is `enough` steps.
    pub fn stretch(&mut self, stage: Stage, enough: usize, steps_per_epoch: usize) -> Stretch<'_> {
        let steps = match (self.epochs, self.seconds) {
            (Some(epochs), _) => epochs as f64 * steps_per_epoch as f64,
            (None, Some(_)) => f64::INFINITY,
            (None, None) => enough as f64,
        };
        let (Stage::Start(share) | Stage::Trial(share) | Stage::Last(share)) = stage;
        let from = self.spent();
        (self.spent, self.in_last_stage) = (from, matches!(stage, Stage::Last(_)));
        Stretch { budget: self, from, to: (from + share).min(1.0), share_per_step: 1.0 / steps }
    }
}

impl Stretch<'_> {
    /// How much of the stretch is spent, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        ((self.budget.spent() - self.from) / (self.to - self.from).max(1e-12)).min(1.0)
    }

    /// The share of the whole budget that is left to the stretch, with the step in hand.
    pub fn share_left(&self) -> f64 {
        (self.to - self.budget.spent()).max(0.0) + self.share_per_step
    }

    /// Reports progress, and counts one more step if there is room for it.
    pub fn goes_on(
        &mut self,
        stage: &'static str,
        figure: Option<(&'static str, f64)>,
        observer: &dyn Observer,
    ) -> bool {
        let spent = self.budget.spent();
        self.budget.stopped |= observer.stops(stage, spent, figure);
        if self.budget.stopped || spent + 0.5 * self.share_per_step >= self.to {
            return false;
        }
        self.budget.spent += self.share_per_step;
        self.budget.steps += 1;
        true
    }
}
