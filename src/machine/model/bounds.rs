//! Finds each variable's least and greatest value, by bound propagation where it must.

use super::{Constraint, Domain, Variable, VariableId};
use crate::{Error, Result};
use itertools::Itertools;
use rust_decimal::Decimal;
use std::collections::VecDeque;

type Interval = [Option<Decimal>; 2];

/// dimod's bound for an integer that was given none.
const UNBOUNDED: i64 = (1 << 53) - 1;

/// The range of each variable, unless one is continuous, unbounded or without a value.
pub(super) fn ranges(all: &[Variable], constraints: &[Constraint]) -> Result<Vec<[Decimal; 2]>> {
    let mut bounds: Vec<Interval> = all.iter().map(stated).try_collect()?;
    for (id, value) in constraints.iter().filter_map(fixed) {
        let (own, [lower, upper]) = (&all[id.place()], bounds[id.place()]);
        if own.domain == Domain::Continuous
            && lower.is_none_or(|own| own <= value)
            && upper.is_none_or(|own| own >= value)
        {
            bounds[id.place()] = [Some(value); 2];
        }
    }
    let is_fixed = |[lower, upper]: Interval| lower.is_some() && lower == upper;
    let continuous = all.iter().zip(&bounds);
    let continuous =
        continuous.filter(|(own, bounds)| own.domain == Domain::Continuous && !is_fixed(**bounds));
    refuse(
        continuous.map(|(own, _)| own),
        "continuous",
        "only binary and bounded integer variables are searched, so declare each as one of those",
    )?;
    propagate(all, constraints, &mut bounds);
    let unbounded = all.iter().zip(&bounds).filter(|(_, bounds)| bounds.contains(&None));
    refuse(
        unbounded.map(|(own, _)| own),
        "unbounded",
        "give each integer a lower and an upper bound",
    )?;
    Ok(bounds.into_iter().map(|own| own.map(Option::unwrap_or_default)).collect())
}

/// The variable that a constraint such as `x = 1` fixes, which is how Pyomo has written constants.
fn fixed(own: &Constraint) -> Option<(VariableId, Decimal)> {
    let (&[id], coefficient) = own.sum.terms().exactly_one().ok()? else { return None };
    let value =
        own.bounds[0].filter(|_| own.bounds[0] == own.bounds[1])?.checked_div(coefficient)?;
    (own.always_holds() && !id.is_negated()).then_some((id, value))
}

fn refuse<'a>(
    mut all: impl Iterator<Item = &'a Variable>,
    fault: &str,
    remedy: &str,
) -> Result<()> {
    let names = all.by_ref().take(5).map(|own| format!("{:?}", own.name)).collect_vec();
    let subject = match (&names[..], all.count()) {
        ([], _) => return Ok(()),
        ([name], _) => format!("variable {name} is"),
        (_, 0) => format!("variables {} are", names.join(", ")),
        (_, more) => format!("variables {} and {more} more are", names.join(", ")),
    };
    Err(Error::invalid(format!("{subject} {fault}; {remedy}")))
}

/// Its own bounds, moved in to values that it can take.
fn stated(variable: &Variable) -> Result<Interval> {
    let [lower, upper] = variable.bounds;
    let whole = [lower.map(|own| own.ceil()), upper.map(|own| own.floor())];
    let among = |values: [Decimal; 2]| {
        let above = values.into_iter().find(|&own| lower.is_none_or(|lower| own >= lower));
        let below = values.into_iter().rfind(|&own| upper.is_none_or(|upper| own <= upper));
        [above.or(Some(Decimal::MAX)), below.or(Some(Decimal::MIN))]
    };
    let bounds = match variable.domain {
        Domain::Binary => among([Decimal::ZERO, Decimal::ONE]),
        Domain::Spin => among([Decimal::NEGATIVE_ONE, Decimal::ONE]),
        Domain::Integer => whole.map(|own| own.filter(is_finite)),
        Domain::Continuous => [lower, upper],
    };
    match bounds {
        [Some(lower), Some(upper)] if lower > upper => Err(Error::invalid(format!(
            "variable {:?} has no value within its bounds; correct them",
            variable.name
        ))),
        _ => Ok(bounds),
    }
}

fn is_finite(bound: &Decimal) -> bool {
    bound.abs() < UNBOUNDED.into()
}

/// Narrows the integers' bounds. A constraint is seen again only when one of its variables has
/// gained a bound that it lacked, so the work stays near the size of the constraints.
fn propagate(all: &[Variable], constraints: &[Constraint], bounds: &mut [Interval]) {
    let is_wide = |(own, bounds): (&Variable, &Interval)| {
        let span = bounds[1].zip(bounds[0]).map(|(upper, lower)| upper.saturating_sub(lower));
        own.domain == Domain::Integer && span.is_none_or(|span| span > Decimal::ONE)
    };
    let is_wide = all.iter().zip(&*bounds).map(is_wide).collect_vec();
    let (mut waiting, mut queue) = (vec![Vec::new(); all.len()], VecDeque::new());
    let mut is_queued = vec![false; constraints.len()];
    for (number, own) in constraints.iter().enumerate() {
        if own.always_holds() {
            for id in own.sum.variables.iter().filter(|id| is_wide[id.place()]) {
                waiting[id.place()].push(number);
                is_queued[number] = true;
            }
            queue.extend(is_queued[number].then_some(number));
        }
    }
    while let Some(number) = queue.pop_front() {
        is_queued[number] = false;
        for (place, side, implied) in implied(&constraints[number], bounds, &is_wide) {
            let (old, other) = (bounds[place][side], bounds[place][1 - side]);
            let [narrower, wider] = match side {
                0 => [Decimal::max, Decimal::min],
                _ => [Decimal::min, Decimal::max],
            };
            // Bounds that would cross leave the constraint broken, and the search names it.
            let new = other.into_iter().fold(old.into_iter().fold(implied, narrower), wider);
            bounds[place][side] = Some(new);
            for &number in waiting[place].iter().filter(|_| old.is_none()) {
                queue.extend((!std::mem::replace(&mut is_queued[number], true)).then_some(number));
            }
        }
    }
}

/// The bounds that a constraint puts on its wide integers: a variable, a side and a value.
fn implied(
    own: &Constraint,
    bounds: &[Interval],
    is_wide: &[bool],
) -> Vec<(usize, usize, Decimal)> {
    let ranges = own.sum.terms().map(|(product, own)| range(product, own, bounds)).collect_vec();
    let mut found = Vec::new();
    for side in 0..2 {
        // The other terms leave the most room where each is at its far end.
        let far = || ranges.iter().map(|range| range[1 - side]);
        let room = own.bounds[side]
            .and_then(|bound| far().flatten().try_fold(bound, Decimal::checked_sub));
        let (Some(room), endless) = (room, far().filter(Option::is_none).count()) else { continue };
        for ((product, coefficient), end) in own.sum.terms().zip(far()) {
            let &[id] = product else { continue };
            if !is_wide[id.place()] || id.is_negated() || endless > usize::from(end.is_none()) {
                continue;
            }
            let side = side ^ usize::from(coefficient.is_sign_negative());
            let value = room.checked_add(end.unwrap_or_default());
            let value = value.and_then(|room| room.checked_div(coefficient)).filter(is_finite);
            // A coefficient such as a third was rounded, which must not cost a whole value.
            let slack = |value: Decimal| Decimal::new(1, 6).max(value.abs() * Decimal::new(1, 8));
            found.extend(value.map(|value| match side {
                0 => (id.place(), side, (value - slack(value)).ceil()),
                _ => (id.place(), side, (value + slack(value)).floor()),
            }));
        }
    }
    found
}

/// Bounds on a term.
fn range(product: &[VariableId], coefficient: Decimal, bounds: &[Interval]) -> Interval {
    let of = |id: &VariableId| match (id.is_negated(), bounds[id.place()]) {
        (true, [lower, upper]) => [upper, lower].map(|own| Decimal::ONE.checked_sub(own?)),
        (false, own) => own,
    };
    let times = |[a, b]: Interval, [c, d]: Interval| {
        let corners = [(a, c), (a, d), (b, c), (b, d)].map(|(x, y)| x?.checked_mul(y?));
        let sorted =
            |all: [_; 4]| [all.into_iter().min(), all.into_iter().max()].map(Option::flatten);
        if corners.contains(&None) { [None; 2] } else { sorted(corners) }
    };
    let [least, most] = product.iter().map(of).reduce(times).unwrap_or([Some(Decimal::ONE); 2]);
    let ends = if coefficient.is_sign_negative() { [most, least] } else { [least, most] };
    ends.map(|end| end?.checked_mul(coefficient))
}
