//! Finds squares without slack, as blocks of rank one among the couplings.

use super::estimates::{
    ROUNDING, common_step, gcd, is_same, median, roundest, spread, weighted_median, written,
};
use super::qubo::{LARGEST_COEFFICIENT, Qubo, Row, Square};
use itertools::Itertools;

/// A block is estimated from the rows of so many of its members, so that the median is clean.
const ANCHORS: usize = 7;
/// The search for blocks ends after so many failures, and two more for each block found.
const MOST_FAILURES: usize = 12;

/// Takes out the squares that outweigh what else lies on most of their pairs, apart from groups.
pub(super) fn take_without_slack(qubo: &mut Qubo) {
    let mut tries = MOST_FAILURES;
    for unit in spread(qubo.len()) {
        while qubo.rows[unit].units.len() > 1 {
            if tries == 0 || !qubo.spend(0) {
                return;
            }
            let square = [true, false].into_iter().find_map(|strongest| {
                block_through(qubo, &anchors(qubo, unit, strongest))
                    .filter(|own| !may_be_group(qubo, own))
            });
            let Some(square) = square else {
                tries -= 1;
                break;
            };
            qubo.take(square);
            tries = (tries + 2).max(MOST_FAILURES);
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

/// The neighbours of any of some units, in rising order.
fn neighbours(qubo: &Qubo, units: &[u32]) -> impl Iterator<Item = u32> {
    units.iter().map(|&unit| qubo.rows[unit as usize].units.iter().copied()).kmerge().dedup()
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
    let estimate = |unit: u32| {
        let others = (0..rows.len()).filter(|&at| anchors[at] != unit);
        let mut values = others.map(|at| rows[at].get(unit) / scales[at]).collect_vec();
        let is_shared = 2 * values.iter().filter(|&&own| own != 0.0).count() > values.len();
        let value = median(&mut values);
        values.iter_mut().for_each(|own| *own = (*own - value).abs());
        let (scatter, error) = (median(&mut values), values.into_iter().fold(0.0, f64::max));
        (is_shared && value != 0.0).then_some(Estimate { unit, value, scatter, error })
    };
    Some(neighbours(qubo, anchors).filter_map(estimate).collect())
}

/// The units of the anchors' block, with whole coefficients.
fn coefficients(qubo: &Qubo, anchors: &[u32]) -> Option<Vec<(u32, f64)>> {
    let estimates = combined_row(qubo, anchors).filter(|own| own.len() > 2 && anchors.len() > 2)?;
    let [scatter, error] = [|own: &Estimate| own.scatter, |own: &Estimate| own.error]
        .map(|part| median(&mut estimates.iter().map(part).collect_vec()));
    // Small values may be the objective's, on units outside the block.
    let floor =
        (2.0 * error).min(0.4 * estimates.iter().map(|own| own.value.abs()).fold(0.0, f64::max));
    let is_clear = |own: &&Estimate| own.value.abs() > floor.max(4.0 * own.scatter);
    let with_error =
        |own: &Estimate| (own.value.abs(), 1.5 * own.error + error + ROUNDING * own.value.abs());
    let step =
        common_step(estimates.iter().filter(is_clear).map(with_error).collect(), 4.0 * scatter)?;
    let members = estimates.iter().filter(|own| own.value.abs() > 2.0 * own.scatter);
    let members =
        members.map(|own| (own.unit, (own.value / step).round())).filter(|own| own.1 != 0.0);
    Some(members.collect())
}

/// The number 2P that the couplings among some members are, when divided by their coefficients.
fn twice_the_penalty(qubo: &Qubo, members: &[(u32, f64)]) -> Option<f64> {
    let sample = || spread(members.len()).map(|at| members[at]);
    let pairs = sample().take(32).flat_map(|a| sample().take(64).map(move |b| (a, b)));
    let ratio = |(a, b): ((u32, f64), (u32, f64))| qubo.rows[a.0 as usize].get(b.0) / (a.1 * b.1);
    let ratios = pairs.filter(|(a, b)| a.0 != b.0).map(ratio).collect_vec();
    qubo.spend(50 * ratios.len());
    let twice = written(ratios.clone());
    // Few members fit some block by chance, unless they fit exactly and with small coefficients.
    let is_small = members.len() < 6;
    let largest = members.iter().map(|own| own.1.abs()).fold(0.0, f64::max);
    let leeway = if is_small { ROUNDING } else { 0.25 / largest.sqrt() };
    let fitting = ratios.iter().filter(|&own| (own - twice).abs() < leeway * twice).count();
    // A weak balance over a graph leaves the pairs without an edge exact, and the others positive.
    let is_balance = !is_small
        && largest == 1.0
        && ratios.iter().all(|&own| own > 0.0)
        && 5 * ratios.iter().filter(|&&own| is_same(twice, own)).count() > 3 * ratios.len();
    ((5 * fitting >= 4 * ratios.len() || is_balance) && !(is_small && largest > 4.0))
        .then_some(twice)
}

/// The square that some units are all in, if the couplings among its members bear it out.
fn block_through(qubo: &Qubo, anchors: &[u32]) -> Option<Square> {
    let members = coefficients(qubo, anchors)?;
    let is_member = |anchor: &u32| members.binary_search_by_key(anchor, |own| own.0).is_ok();
    if members.len() < 3 || !anchors[..2].iter().all(is_member) {
        return None;
    }
    let twice = twice_the_penalty(qubo, &members)?;
    // The anchors may share a neighbour in the objective, so others have the last word.
    let cut = median(&mut members.iter().map(|own| own.1.abs()).collect_vec());
    let sample = spread(members.len()).map(|at| members[at]);
    let judges = sample.filter(|own| own.1.abs() >= cut).take(2 * ANCHORS + 1).collect_vec();
    let judged = |unit: u32| {
        let others = judges.iter().filter(|judge| judge.0 != unit);
        let own = others.map(|judge| qubo.rows[judge.0 as usize].get(unit) / (twice * judge.1));
        (unit, median(&mut own.collect_vec()).round())
    };
    let members = if judges.len() > ANCHORS {
        neighbours(qubo, anchors).map(judged).collect()
    } else {
        members
    };
    let members = members.into_iter().filter(|own| own.1 != 0.0).collect_vec();
    if members.iter().any(|own| own.1.abs() > LARGEST_COEFFICIENT) {
        return None;
    }
    let divisor = members.iter().fold(0, |divisor, own| gcd(divisor, own.1.abs() as u64)) as f64;
    let members = members.into_iter().map(|(unit, own)| (unit, (own / divisor) as i64)).collect();
    let penalty = roundest(0.5 * twice * divisor * divisor, 0.0);
    let mut square = Square { members, penalty, target: 1, has_slack: false }.upright();
    // The guess should leave the rewards of groups, and the largest member is moved least by them.
    let (unit, own) = *square.members.iter().max_by_key(|member| member.1.abs())?;
    if !square.is_count() {
        let pull = qubo.linear[unit as usize] / (penalty * own as f64);
        let [least, most] = square.range();
        square.target = ((0.5 * (own as f64 - pull)).round() as i64).clamp(least, most);
    }
    Some(square)
}

/// Whether a block is better left to the search for groups. A group, with some units that conflict
/// with all of it, is a block too, but its linear terms ask for few units. And those of a clique of
/// a graph to be coloured are owed to a stronger penalty.
fn may_be_group(qubo: &Qubo, square: &Square) -> bool {
    if !square.is_count() {
        let sizes = || square.members.iter().map(|member| member.1);
        let largest = sizes().max().unwrap_or(0);
        return square.range()[0] == 0
            && sizes().unique().count() < 6
            && square.target < 2 * largest;
    }
    let reward = median(&mut square.units().map(|unit| -qubo.linear[unit]).collect_vec());
    let first = &qubo.rows[square.members[0].0 as usize];
    let is_outside = |unit: u32| square.members.binary_search_by_key(&unit, |own| own.0).is_err();
    square.members.len() < 6
        || reward < 4.5 * square.penalty
        || first.iter().any(|(unit, weight)| weight > 2.5 * square.penalty && is_outside(unit))
}
