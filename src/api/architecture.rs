//! Which machine is learned.

use super::Input;
use crate::formats::Loaded;
use crate::{Machine, Result, Temperature, learn};
use std::sync::Arc;

/// The graph to learn, and its temperature. The default couples every pair of columns.
#[derive(Clone, Debug, Default)]
pub struct Architecture {
    /// The sizes of hidden layers: one makes a restricted machine, and more a deep one.
    pub hidden: Vec<usize>,
    /// All terms of up to this many units.
    pub order: Option<usize>,
    /// Links beyond those between neighbouring layers.
    pub connect: Option<Connect>,
    /// Start from this machine's graph and weights.
    pub from: Option<Input<Loaded>>,
    /// The temperature at which the machine is to match the data; by default that of `from`, or 1.
    pub temperature: Option<Temperature>,
    /// Learn no biases.
    pub no_biases: bool,
}

/// Which further units are linked.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Connect {
    /// Also visible to visible, and hidden to hidden.
    All,
}

fn load(input: &Input<Loaded>) -> Result<Machine> {
    Ok(Arc::unwrap_or_clone(input.load(&Default::default())?).machine)
}

impl Architecture {
    pub(super) fn settings(&self) -> Result<learn::Settings> {
        Ok(learn::Settings {
            hidden: self.hidden.clone(),
            order: self.order,
            connect_all: self.connect == Some(Connect::All),
            from: self.from.as_ref().map(load).transpose()?,
            temperature: self.temperature,
            no_biases: self.no_biases,
            ..Default::default()
        })
    }
}
