//! Finds where the sites lie in a full-length sequence that is not aligned.

use itertools::Itertools;

/// An insertion or a deletion of up to so many residues is looked for.
const LONGEST_INDEL: i64 = 40;
/// Odds, in nats, that chance does not reach.
const DECISIVE: f64 = 12.0;

/// The place of each site in `letters`. The sites keep the spacing of their `numbers`, and `log_odds`
/// says how much likelier a letter is at a site than anywhere. There is no answer if the sequence
/// does not resemble the sites, or if either end of them fits better elsewhere, as beyond an indel.
pub(super) fn place(
    letters: &[u8],
    numbers: &[i64],
    log_odds: impl Fn(usize, u8) -> f64,
) -> Option<Vec<usize>> {
    let (&lowest, &highest) = numbers.iter().minmax().into_option()?;
    let at = |site: usize, shift: i64| {
        let letter = usize::try_from(numbers[site] + shift).ok().and_then(|at| letters.get(at));
        letter.map_or(0.0, |&letter| log_odds(site, letter))
    };
    let sites = 0..numbers.len();
    let total = |shift: i64| (shift, sites.clone().map(|site| at(site, shift)).sum::<f64>());
    let totals = (-lowest..letters.len() as i64 - highest).map(total);
    let (shift, best) = totals.max_by(|a, b| a.1.total_cmp(&b.1))?;
    let fits_an_end_better = |other: i64| {
        let gains = sites.clone().map(|site| at(site, other) - at(site, shift)).collect_vec();
        let passes = |sum: &mut f64, gain: &f64| {
            *sum += gain;
            Some(*sum > DECISIVE)
        };
        gains.iter().scan(0.0, passes).chain(gains.iter().rev().scan(0.0, passes)).contains(&true)
    };
    let is_whole = !(shift - LONGEST_INDEL..=shift + LONGEST_INDEL).any(fits_an_end_better);
    (best > DECISIVE && is_whole)
        .then(|| numbers.iter().map(|number| (number + shift) as usize).collect())
}
