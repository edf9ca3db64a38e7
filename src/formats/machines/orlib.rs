//! OR-Library's QUBOs: their count, then each as Biq Mac lists it, but with `E = −xᵀQx`.

use super::biqmac::Triangle;
use super::lines::Lines;
use super::quadratic::Quadratic;
use crate::machine::Sense;
use crate::{Result, Setting, message};

/// One problem, counted from 1, and how many there are. All of them are checked.
pub(super) fn read(lines: &mut Lines, instance: usize) -> Result<(Quadratic, usize)> {
    lines.start()?;
    let count = match lines.counts(0) {
        Some([count]) => lines.advance().then_some(count).ok_or(count),
        // A problem cut out of such a file has no count above it.
        None => Ok(1),
    };
    let count = count.map_err(|count| lines.too_few(count, 0, "problems"))?;
    let mut chosen = None;
    for number in 1..=count {
        let problem = Triangle::read(lines)?;
        match (lines.advance(), number < count) {
            (true, _) if lines.cells.len() != 2 => {
                return Err(lines.too_many(problem.entries.len(), "lines"));
            }
            (true, false) => return Err(lines.too_many(count, "problems")),
            (false, true) => return Err(lines.too_few(count, number, "problems")),
            _ if number == instance => chosen = Some(problem),
            _ => {}
        }
    }
    let Some(problem) = chosen else {
        let cause = message![format!("there is no instance {instance}; "), Setting::Instance];
        return Err(lines.input.error(cause.then(format!(" is from 1 to {count}"))));
    };
    Ok((problem.into_problem(Sense::Maximise), count))
}
