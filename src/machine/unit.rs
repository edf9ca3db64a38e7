//! Units, and how users spell their states.

use super::{Kind, MAX_STATES};
use crate::{Error, Result};
use itertools::Itertools;
use std::sync::{Arc, LazyLock};

/// A unit's kind, and how the user's data writes each of its states.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Spelling(Arc<StateWords>);

#[derive(Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
struct StateWords {
    words: Vec<String>,
    kind: Kind,
}

impl Spelling {
    /// The words for −1 and +1.
    pub fn binary(off: impl Into<String>, on: impl Into<String>) -> Self {
        Self(Arc::new(StateWords { words: vec![off.into(), on.into()], kind: Kind::Binary }))
    }

    /// The words for a categorical unit's states: from 2 to [`MAX_STATES`] different ones.
    pub fn categorical(words: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::one_hot(words.into_iter().map(Into::into).collect(), Kind::Categorical)
    }

    /// The same for an ordered unit, from its lowest state to its highest.
    pub fn ordered(words: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::one_hot(words.into_iter().map(Into::into).collect(), Kind::Ordered)
    }

    fn one_hot(words: Vec<String>, kind: Kind) -> Result<Self> {
        match (2..=MAX_STATES).contains(&words.len()) && words.iter().all_unique() {
            true => Ok(Self(Arc::new(StateWords { words, kind }))),
            false => Err(Error::invalid(format!(
                "each {kind} unit needs from 2 to {MAX_STATES} different states"
            ))),
        }
    }

    /// That of a Gaussian unit.
    pub fn real() -> Self {
        Self::numeric(Kind::Real)
    }

    /// That of a rectified unit.
    pub fn rectified() -> Self {
        Self::numeric(Kind::Rectified)
    }

    /// That of a count of so many trials.
    pub fn binomial(trials: usize) -> Result<Self> {
        Kind::binomial(trials).map(Self::numeric)
    }

    /// That of any kind whose states need no words; a binary unit's are ±1.
    pub fn of_kind(kind: Kind) -> Result<Self> {
        match kind {
            Kind::Binary => Ok(Self::spins()),
            Kind::Binomial(trials) => Self::binomial(trials.into()),
            Kind::Real | Kind::Rectified => Ok(Self::numeric(kind)),
            Kind::Categorical | Kind::Ordered => {
                Err(Error::invalid(format!("each {kind} unit needs words for its states")))
            }
        }
    }

    /// Its one state says only that the number is known.
    fn numeric(kind: Kind) -> Self {
        Self(Arc::new(StateWords { words: vec!["a number".into()], kind }))
    }

    /// The unit's kind.
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    /// Whether each state has weights of its own (one-hot coding), as an ordered unit's have too.
    pub fn is_categorical(&self) -> bool {
        self.0.kind.is_one_hot()
    }

    /// An ordered unit's score in each state: its words if they are numbers that rise, and otherwise
    /// 0, 1, 2, ….
    pub fn scores(&self) -> Option<Vec<f64>> {
        (self.kind() == Kind::Ordered).then(|| {
            let number = |word: &String| word.parse().ok().filter(|own: &f64| own.abs() < 1e100);
            let numbers: Option<Vec<f64>> = self.words().iter().map(number).collect();
            (numbers.filter(|numbers| numbers.is_sorted_by(|a, b| a < b)))
                .unwrap_or_else(|| (0..self.words().len()).map(|rank| rank as f64).collect())
        })
    }

    /// The same with a mean of 0 and a variance of 1, where the states have these shares.
    pub(crate) fn standard_scores(&self, shares: &[f64]) -> Option<Vec<f64>> {
        let scores = self.scores()?;
        let mean = crate::vector::dot(&scores, shares) / shares.iter().sum::<f64>();
        let squares = scores.iter().zip(shares).map(|(score, own)| own * (score - mean).powi(2));
        let deviation = squares.sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        Some(scores.iter().map(|score| (score - mean) / deviation).collect())
    }

    /// `-1` and `1`.
    pub fn spins() -> Self {
        static SPINS: LazyLock<Spelling> = LazyLock::new(|| Spelling::binary("-1", "1"));
        SPINS.clone()
    }

    /// `0` and `1`.
    pub fn bits() -> Self {
        static BITS: LazyLock<Spelling> = LazyLock::new(|| Spelling::binary("0", "1"));
        BITS.clone()
    }

    /// `<2` and `>=2`, for numbers that are on at `on` and above.
    pub fn cut(on: f64) -> Self {
        Self::binary(format!("<{on}"), format!(">={on}"))
    }

    /// The threshold, if this is the spelling of a [cut](Self::cut).
    pub fn threshold(&self) -> Option<f64> {
        threshold_in(self.words().last()?).filter(|&on| *self == Self::cut(on))
    }

    /// The word for each state, in order.
    pub fn words(&self) -> &[String] {
        &self.0.words
    }

    /// The word for one state.
    pub fn word(&self, state: u8) -> &str {
        &self.words()[usize::from(state)]
    }

    /// The state that `text` names, in any letter case; `1`, `+1` and `1.0` are one number.
    pub fn state_of(&self, text: &str) -> Option<u8> {
        if self.kind().is_numeric() {
            return None;
        }
        let text = text.trim();
        let number = text.parse::<f64>().ok();
        let alike = |word: &String| {
            word.to_lowercase() == text.to_lowercase()
                || (number.is_some() && word.parse().ok() == number)
        };
        let exact = self.words().iter().position(|word| word == text);
        exact.or_else(|| self.words().iter().position(alike)).map(|state| state as u8)
    }

    /// Like [`state_of`](Self::state_of), but a [cut](Self::cut) also takes a number, unless that is a
    /// 0 or 1 which it would turn into the other.
    pub fn typed_state(&self, text: &str) -> Option<u8> {
        self.state_of(text).or_else(|| {
            let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite())?;
            let is_on = number >= self.threshold()?;
            let is_doubtful = [-1.0, 0.0, 1.0].contains(&number) && is_on != (number == 1.0);
            (!is_doubtful).then_some(is_on.into())
        })
    }
}

/// The number in a word such as `<2` or `>=2`.
pub(crate) fn threshold_in(word: &str) -> Option<f64> {
    word.strip_prefix(">=")
        .or(word.strip_prefix('<'))?
        .parse()
        .ok()
        .filter(|on: &f64| on.is_finite())
}

/// One stochastic unit.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Unit {
    /// Its name, which no other unit of the machine has.
    pub name: String,
    /// Whether data never shows it.
    pub hidden: bool,
    /// How its states are read and written.
    pub spelling: Spelling,
}

impl Unit {
    /// A visible unit.
    pub fn visible(name: impl Into<String>, spelling: Spelling) -> Self {
        Self { name: name.into(), hidden: false, spelling }
    }

    /// A hidden unit, spelled ±1.
    pub fn hidden(name: impl Into<String>) -> Self {
        Self { name: name.into(), hidden: true, spelling: Spelling::spins() }
    }

    /// Its kind.
    pub fn kind(&self) -> Kind {
        self.spelling.kind()
    }

    /// Whether it has a slot for each state.
    pub fn is_categorical(&self) -> bool {
        self.spelling.is_categorical()
    }

    /// The number of its states; 1 for a [numeric](Kind::is_numeric) unit.
    pub fn state_count(&self) -> usize {
        self.spelling.words().len()
    }

    /// The number of its [slots](super::Graph::slots).
    pub fn slot_count(&self) -> usize {
        if self.is_categorical() { self.state_count() } else { 1 }
    }

    /// `count` visible units named 1, 2, ….
    pub fn numbered(count: usize, spelling: &Spelling) -> Vec<Self> {
        (1..=count).map(|number| Self::visible(number.to_string(), spelling.clone())).collect()
    }
}
