//! The constant and the scale that other programs keep in comments.

use super::Format;
use super::quadratic::Quadratic;
use crate::formats::number;

/// The objective is `scale · (offset + the terms)`.
#[derive(Clone, Copy)]
pub(super) struct Constants {
    /// ZIMPL's, and so QOBLIB's.
    objective_offset: Option<f64>,
    /// QUBOTools's.
    offset: Option<f64>,
    scale: Option<f64>,
}

impl Constants {
    pub fn find(text: &str) -> Self {
        Self {
            objective_offset: value_of(text, "ObjectiveOffset"),
            offset: value_of(text, "offset")
                .or_else(|| value_of(text, "Constant term of objective")),
            scale: value_of(text, "scale"),
        }
    }

    /// Whether they mark a QUBO, which might otherwise pass for a graph.
    pub fn are_of_qubo(self) -> bool {
        self.objective_offset.or(self.offset.and(self.scale)).is_some()
    }

    /// Returns whether the problem changed. Above a graph or a list, a scale could be anything.
    pub fn apply(self, problem: &mut Quadratic, format: Format) -> bool {
        let is_qubo = matches!(format, Format::Qubo | Format::BiqMac | Format::MqLib);
        let offset = self.objective_offset.or(self.offset).unwrap_or(0.0);
        let scale = self.scale.filter(|_| is_qubo || self.offset.is_some()).unwrap_or(1.0);
        problem.offset = scale * (problem.offset + problem.sense.convert(offset));
        if scale != 1.0 {
            problem.entries.iter_mut().for_each(|(_, weight)| *weight *= scale);
        }
        (offset, scale) != (0.0, 1.0)
    }
}

/// The number in a comment that holds only it and its key, such as `c offset : 5.0`.
fn value_of(text: &str, key: &str) -> Option<f64> {
    memchr::memmem::find_iter(text.as_bytes(), key).find_map(|at| {
        let above = text[..at].trim_end_matches([' ', '\t']).strip_suffix(['#', '%', 'c'])?;
        let above = above.trim_end_matches([' ', '\t']);
        let rest = (above.is_empty() || above.ends_with('\n')).then(|| &text[at + key.len()..])?;
        number::parse(rest.lines().next()?.trim().trim_start_matches([':', '=']).trim(), false)
    })
}
