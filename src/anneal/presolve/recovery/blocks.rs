//! Finds squares with any whole coefficients, as blocks of rank one among the couplings.

use super::estimates::{
    ROUNDING, common_step, is_same, median, roundest, spread, weighted_median, written,
};
use super::qubo::{Qubo, Row, Square};
use itertools::Itertools;

/// A block is estimated from the rows of so many of its members, so that the median is clean.
const ANCHORS: usize = 7;
/// The search for blocks without slack ends when so many units in a row have shown none.
const MOST_FAILURES: usize = 12;
/// Sums of coefficients stay far from overflow.
const LARGEST_COEFFICIENT: f64 = 1e11;

/// Takes out the squares that have two slack bits or more. These are in no other pair term, so they
/// give their square exactly, whatever else lies on its other members.
pub(super) fn take_with_slack(qubo: &mut Qubo) {
    // Slack bits have fewer neighbours than the units that only look like them.
    for unit in (0..qubo.len()).sorted_by_key(|&unit| qubo.rows[unit].units.len()) {
        if !qubo.spend(qubo.rows[unit].units.len()) {
            return;
        }
        if let Some(square) = square_of_slack(qubo, unit) {
            qubo.take(square);
        }
    }
}

/// The square in which a unit is the slack bit of coefficient 1. Its row is then `2P·a`, and the row
/// of the next slack bit is once or twice that.
fn square_of_slack(qubo: &Qubo, unit: usize) -> Option<Square> {
    let row = &qubo.rows[unit];
    let is_whole = |value: f64| value.abs() < LARGEST_COEFFICIENT && is_same(value, value.round());
    let smaller = |least: f64, own: &f64| if own.abs() < least { own.abs() } else { least };
    let least = row.weights.iter().fold(f64::MAX, smaller);
    // The step 2P is the least coupling, or half of it if no other coefficient is 1.
    let step = [least, 0.5 * least].into_iter().find(|step| {
        row.units.len() > 1 && row.weights.iter().all(|own| *own == *step || is_whole(own / step))
    })?;
    let mut comparisons = row.units.len();
    let is_next_bit = |&(other, weight): &(u32, f64), step: f64| {
        let (theirs, own) = (other as usize, (weight / step).round());
        // Their linear terms must give one target, as they do if the slack's cost is linear.
        let expected = own * (qubo.linear[unit] + 0.5 * step * (own - 1.0));
        let error = qubo.residue(theirs) + 2.0 * qubo.residue(unit) + ROUNDING * step;
        qubo.rows[theirs].units.len() == row.units.len()
            && (qubo.linear[theirs] - expected).abs() <= error
    };
    let mut is_twin = |other: u32, ratio: f64| {
        let ours = row.iter().filter(|link| link.0 != other);
        let theirs = qubo.rows[other as usize].iter().filter(|link| link.0 as usize != unit);
        let agreeing =
            ours.zip(theirs).take_while(|(a, b)| a.0 == b.0 && is_same(a.1 * ratio, b.1));
        let count = if comparisons > 0 { agreeing.count() } else { 0 };
        comparisons = comparisons.saturating_sub(count);
        count + 1 == row.units.len()
    };
    let is_flat = row.weights.iter().all(|&own| is_same(least, own));
    let steps = [step, 0.5 * step].into_iter().filter(|&own| own >= 0.5 * least && !is_flat);
    let step = steps.into_iter().find(|&step| {
        let small = row.iter().filter(|link| link.1.abs() < 2.5 * step);
        small.filter(|link| is_next_bit(link, step)).any(|link| is_twin(link.0, link.1 / step))
    })?;
    let penalty = roundest(0.5 * step, 0.0);
    let target = 0.5 - 0.5 * qubo.linear[unit] / penalty;
    let others = row.iter().map(|(other, weight)| (other, (weight / step).round() as i64));
    let members = others.merge([(unit as u32, 1)]).collect();
    let square =
        upright(Square { members, penalty, target: target.round() as i64, has_slack: true });
    let [least, most] = square.range();
    ((target - target.round()).abs() < 0.25 && (least..=most).contains(&square.target))
        .then_some(square)
}

/// The same square, with the sign that makes most coefficients positive.
fn upright(mut square: Square) -> Square {
    if square.members.iter().map(|member| member.1.signum()).sum::<i64>() < 0 {
        square.members.iter_mut().for_each(|member| member.1 = -member.1);
        square.target = -square.target;
    }
    square
}

/// Takes out the squares that outweigh what else lies on most of their pairs, apart from groups.
pub(super) fn take_without_slack(qubo: &mut Qubo) {
    let mut failures = 0;
    for unit in spread(qubo.len()) {
        while qubo.rows[unit].units.len() > 1 {
            if failures >= MOST_FAILURES + qubo.squares.len() || !qubo.spend(0) {
                return;
            }
            let square = [true, false].into_iter().find_map(|strongest| {
                let square = block_through(qubo, &anchors(qubo, unit, strongest))?;
                (!square.is_count() || is_cardinality(qubo, &square)).then_some(square)
            });
            let Some(square) = square else {
                failures += 1;
                break;
            };
            qubo.take(square);
        }
    }
}

/// A unit, and some others that may be in one block with it: its strongest neighbour and the
/// strongest that they share, or else ordinary ones.
fn anchors(qubo: &Qubo, unit: usize, strongest: bool) -> Vec<u32> {
    let ranked = |links: Vec<(u32, f64)>| {
        let order = links.into_iter().sorted_by(|a, b| b.1.total_cmp(&a.1));
        let order = order.map(|link| link.0).collect_vec();
        match strongest {
            true => order,
            false => {
                spread(order.len()).map(|at| order[(at + order.len() / 2) % order.len()]).collect()
            }
        }
    };
    let row = &qubo.rows[unit];
    qubo.spend(40 * row.units.len());
    let partner = ranked(row.iter().map(|(other, weight)| (other, weight.abs())).collect())[0];
    let theirs = &qubo.rows[partner as usize];
    let shared = row.iter().map(|(other, weight)| (other, (weight * theirs.get(other)).abs()));
    let shared = ranked(shared.filter(|link| link.1 > 0.0).collect());
    [unit as u32, partner].into_iter().chain(shared).take(ANCHORS).collect()
}

/// What the anchors' rows say of one unit's coupling to the first anchor.
struct Estimate {
    unit: u32,
    value: f64,
    /// The median and the largest distance of a row from that value.
    scatter: f64,
    error: f64,
}

/// The anchors' rows, each scaled to match the first, and combined.
fn combined_row(qubo: &Qubo, anchors: &[u32]) -> Option<Vec<Estimate>> {
    let rows = anchors.iter().map(|&anchor| &qubo.rows[anchor as usize]).collect_vec();
    qubo.spend(50 * rows.iter().map(|row| row.units.len()).sum::<usize>());
    let scale = |row: &&Row| {
        let shared = rows[0].iter().map(|(unit, first)| (first, row.get(unit)));
        let ratios = shared.map(|(first, own)| (own / first, (own * first).abs()));
        weighted_median(ratios.filter(|ratio| ratio.1 > 0.0).collect())
    };
    let scales: Vec<f64> = rows.iter().map(scale).collect::<Option<_>>()?;
    let units = rows.iter().map(|row| row.units.iter().copied()).kmerge().dedup();
    let estimate = |unit: u32| {
        let others = (0..rows.len()).filter(|&at| anchors[at] != unit);
        let mut values = others.map(|at| rows[at].get(unit) / scales[at]).collect_vec();
        let is_shared = 2 * values.iter().filter(|&&own| own != 0.0).count() > values.len();
        let value = median(&mut values);
        values.iter_mut().for_each(|own| *own = (*own - value).abs());
        let (scatter, error) = (median(&mut values), values.into_iter().fold(0.0, f64::max));
        (is_shared && value != 0.0).then_some(Estimate { unit, value, scatter, error })
    };
    Some(units.filter_map(estimate).collect())
}

/// The square that some units are all in, if the couplings among its members bear it out.
fn block_through(qubo: &Qubo, anchors: &[u32]) -> Option<Square> {
    let estimates = combined_row(qubo, anchors).filter(|own| own.len() > 2 && anchors.len() > 2)?;
    let [scatter, error] = [|own: &Estimate| own.scatter, |own: &Estimate| own.error]
        .map(|part| median(&mut estimates.iter().map(part).collect_vec()));
    let is_clear = |own: &&Estimate| own.value.abs() > (4.0 * own.scatter).max(2.0 * error);
    let with_error =
        |own: &Estimate| (own.value.abs(), 1.5 * own.error + error + ROUNDING * own.value.abs());
    let step =
        common_step(estimates.iter().filter(is_clear).map(with_error).collect(), 4.0 * scatter)?;
    let members = estimates.iter().filter(|own| own.value.abs() > 2.0 * own.scatter);
    let members =
        members.map(|own| (own.unit, (own.value / step).round())).filter(|own| own.1 != 0.0);
    let members = members.collect_vec();
    let is_member = |anchor: &u32| members.binary_search_by_key(anchor, |own| own.0).is_ok();
    if members.len() < 3
        || !anchors[..2].iter().all(is_member)
        || members.iter().any(|own| own.1.abs() > LARGEST_COEFFICIENT)
    {
        return None;
    }
    // Each coupling among the members, divided by their coefficients, should be 2P.
    let sample = || spread(members.len()).map(|at| members[at]);
    let pairs = sample().take(32).flat_map(|a| sample().take(64).map(move |b| (a, b)));
    let ratio = |(a, b): ((u32, f64), (u32, f64))| qubo.rows[a.0 as usize].get(b.0) / (a.1 * b.1);
    let ratios = pairs.filter(|(a, b)| a.0 != b.0).map(ratio).collect_vec();
    qubo.spend(50 * ratios.len());
    let twice = written(ratios.clone());
    // Few members fit some block by chance, unless they fit exactly and with small coefficients.
    let is_small = members.len() < 6;
    let leeway = if is_small { ROUNDING } else { 0.25 };
    let fitting = ratios.iter().filter(|&own| (own - twice).abs() < leeway * twice).count();
    if 5 * fitting < 4 * ratios.len() || (is_small && members.iter().any(|own| own.1.abs() > 4.0)) {
        return None;
    }
    let members = members.into_iter().map(|(unit, own)| (unit, own as i64)).collect();
    let mut square = upright(Square { members, penalty: 0.5 * twice, target: 0, has_slack: false });
    square.target = square.is_count().into();
    Some(square)
}

/// Whether a block of equal couplings asks for three units or more. Its linear terms must say so,
/// and must not be owed to a stronger penalty, as they are in a clique of a graph to be coloured.
fn is_cardinality(qubo: &Qubo, square: &Square) -> bool {
    let (size, penalty) = (square.members.len(), square.penalty);
    let first = &qubo.rows[square.members[0].0 as usize];
    let is_outside = |unit: u32| square.members.binary_search_by_key(&unit, |own| own.0).is_err();
    let reward = median(&mut square.units().map(|unit| -qubo.linear[unit]).collect_vec());
    size >= 6
        && reward > 4.5 * penalty
        && !first.iter().any(|(unit, weight)| weight > 2.5 * penalty && is_outside(unit))
}
