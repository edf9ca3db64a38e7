//! What a problem format has no place for, kept in a comment such as `# heatbath: {"offset":3}`.
//!
//! Programs that pass over it still find the same optimal states.

use super::json::cause;
use crate::formats::input::InputFile;
use crate::machine::Sense;
use crate::{Message, Result};
use serde::{Deserialize, Serialize};
use std::io::{self, Write};

const MARK: &str = "heatbath: {";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Remark {
    /// Added to the energy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offset: Option<f64>,
    /// Whether the objective is minus the energy. No energy changes with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximise: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hard_cost: Option<f64>,
}

impl Remark {
    pub fn find(input: &InputFile, text: &str) -> Result<Self> {
        let Some(at) = memchr::memmem::find(text.as_bytes(), MARK.as_bytes()) else {
            return Ok(Self::default());
        };
        let json = text[at + MARK.len() - 1..].lines().next().unwrap_or_default();
        serde_json::from_str(json).map_err(|error| {
            input.error_in(
                text,
                at,
                format!("the remark is damaged ({}); correct it", cause(&error)),
            )
        })
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn sense(&self) -> Option<Sense> {
        self.maximise.map(|maximise| if maximise { Sense::Maximise } else { Sense::Minimise })
    }

    pub fn write(&self, out: &mut dyn Write, comment: char) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        writeln!(out, "{comment} heatbath: {}", serde_json::to_string(self)?)
    }

    /// What the user should know of a file that holds this remark.
    pub fn note(&self) -> Option<Message> {
        let kept = [
            self.offset.map(|offset| format!("the energy's offset of {offset}")),
            self.maximise.map(|_| "the objective's sign".into()),
            self.hard_cost.map(|_| "the cost of a hard clause".into()),
        ];
        let kept = kept.into_iter().flatten().collect::<Vec<String>>().join(" and ");
        let note = format!(
            "a remark that only heatbath reads keeps {kept}; \
             other programs find the same optimal states"
        );
        (!self.is_empty()).then(|| note.into())
    }
}
