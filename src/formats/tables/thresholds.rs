//! Checks thresholds against the values that they cut, and records them for the machine.

use super::cut::{Cut, has_plain_states, were_cut};
use super::matching::Matched;
use super::value::{BadColumn, Distinct, is_numbering};
use super::{TableReader, as_argument, quoted, threshold_for};
use crate::machine::{Preprocessing, Unit, threshold_in};
use crate::{Message, Setting, message};
use itertools::Itertools;

/// So many rows of nothing but 0 and 1 are states, and not low scores on a scale.
const FEWEST_ROWS_OF_STATES: usize = 100;
/// A higher threshold is for grey levels or measurements, which are never all 0 or 1.
const LONGEST_SCALE: f64 = 16.0;

/// Records each threshold that does not follow from the plain one.
pub(super) fn remember(matched: &Matched, is_new: bool, record: &mut Preprocessing) {
    let Matched { units, rules, .. } = matched;
    for (unit, rule, was_cut) in itertools::izip!(units, rules, were_cut(units)) {
        let expected = record.threshold.filter(|_| was_cut);
        let own = match rule.cut {
            Some(cut) if cut.is_given => Some(cut.on),
            // A cut at 1 leaves 0 and 1 as they are.
            None if is_new => unit.spelling.threshold().or(expected.map(|_| 1.0)),
            _ => continue,
        };
        match own.filter(|_| own != expected) {
            Some(on) => record.thresholds.insert(unit.name.clone(), on),
            None => record.thresholds.remove(&unit.name),
        };
    }
}

/// Settles whether numbers that are all 0 or 1 are to be cut as in the fit, or are states already.
/// They can be states in an array, or for a unit whose states are written so.
pub(super) fn settle_doubt(
    matched: &mut Matched,
    values: &[&[Distinct]],
    (rows, is_array): (usize, bool),
    reader: &mut TableReader,
) -> Result<(), BadColumn> {
    let numbers =
        |place: usize| values[place].iter().filter_map(|seen| Some((seen.value.number()?, seen)));
    let is_remembered = |&(_, cut): &(usize, Cut)| !cut.is_given;
    let cuts =
        matched.rules.iter().enumerate().filter_map(|(place, rule)| Some((place, rule.cut?)));
    let cuts = cuts.filter(is_remembered).collect_vec();
    let are_all = |off: f64| {
        let is_state = |seen: &Distinct| seen.value.number().is_some_and(|x| x == off || x == 1.0);
        cuts.iter().all(|&(place, _)| values[place].iter().all(is_state))
    };
    let conflict = |&(place, cut): &(usize, Cut)| {
        let differs = |&(number, _): &(f64, _)| (number >= cut.on) != (number == 1.0);
        numbers(place).find(differs).map(|(_, seen)| (place, cut, seen))
    };
    let is_image = reader.machine.is_some_and(|machine| machine.origin.image.is_some());
    let seem_states =
        |cut: Cut| rows >= FEWEST_ROWS_OF_STATES || cut.on > LONGEST_SCALE || is_image;
    let can_be_states = |place: usize| is_array || has_plain_states(&matched.units[place]);
    let doubt = cuts.iter().find_map(conflict).filter(|&(place, cut, _)| {
        (are_all(0.0) || are_all(-1.0)) && (seem_states(cut) || can_be_states(place))
    });
    let Some((column, cut, seen)) = doubt else {
        let used = cuts.iter().filter(|&&(place, _)| numbers(place).next().is_some());
        match used.map(|(_, cut)| cut.on).dedup().collect_vec()[..] {
            [] => {}
            [on] => reader.note(format!("Numbers are on at {on} and above, as in the fit.")),
            _ => reader.note("Numbers are cut at each column's threshold, as in the fit."),
        }
        return Ok(());
    };
    if !(seem_states(cut) && can_be_states(column)) {
        let name = &matched.units[column].name;
        let at = |on: f64| {
            if cut.is_named { threshold_for(name, on) } else { Setting::Threshold.with(on) }
        };
        let cause = message![
            format!(
                "holds {}, which could be a state or a number to cut as in the fit; give ",
                seen.text
            ),
            message![at(cut.on), " to cut the numbers, or ", at(1.0), " if they are states"]
        ];
        return Err(BadColumn { column, line: seen.line, cause });
    }
    for (place, cut) in cuts {
        matched.rules[place].cut = Some(Cut { on: 1.0, ..cut });
    }
    reader.note("The data holds only the machine's states, so it is not cut as in the fit.");
    Ok(())
}

/// Whether a header names variables, and does not only number its columns or pixels.
pub(super) fn are_named(units: &[Unit]) -> bool {
    let is_pixel = |name: &str| {
        let name = name.to_lowercase();
        name.starts_with("pix")
            || name.starts_with("px")
            || name.split('x').all(|part| part.parse::<u32>().is_ok())
    };
    let names = || units.iter().map(|unit| &*unit.name);
    !is_numbering(names()) && 2 * names().filter(|name| is_pixel(name)).count() <= units.len()
}

/// The value to blame, and why, if a cut would turn a column that varies into a constant.
pub(super) fn flattening<'a>(
    name: &str,
    cut: Cut,
    values: &'a [Distinct],
) -> Option<(&'a Distinct, Message)> {
    let state = values.iter().map(|seen| cut.state_of(seen)).all_equal_value().ok()??;
    let numbers = values.iter().filter_map(|seen| seen.value.number());
    let (low, high) = numbers.minmax().into_option().filter(|(low, high)| low < high)?;
    let state = ["off", "on"][usize::from(state)];
    let cause = message![
        format!(
            "runs from {low} to {high}, so a threshold of {} turns all of it {state}; ",
            cut.on
        ),
        message!["give it another with ", threshold_for(name, "X"), ", or leave it out with "],
        Setting::Drop.with(as_argument(name))
    ];
    Some((&values[0], cause))
}

/// The same if an uncut column holds both `>=2` and a number that it covers, as `fill` leaves it.
pub(super) fn overlap<'a>(name: &str, values: &'a [Distinct]) -> Option<(&'a Distinct, Message)> {
    values.iter().find_map(|word| {
        let cut = Cut { on: threshold_in(&word.text)?, is_given: true, is_named: true };
        let covered =
            |seen: &&Distinct| !seen.value.is_word() && cut.state_of(seen) == cut.state_of(word);
        let (both, on) = (&values.iter().find(covered)?.text, cut.on);
        let cause = format!("holds both {} and {both}; cut it with ", quoted(&word.text));
        Some((
            word,
            message![cause, threshold_for(name, on), ", or all with ", Setting::Threshold.with(on)],
        ))
    })
}
