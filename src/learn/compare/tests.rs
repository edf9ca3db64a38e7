use super::*;
use crate::testing::assert_close;
use crate::{Silent, seed};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Three real columns and the group. In each group the second column is the first times its slope,
/// plus noise, and every column is moved by its shift.
fn regressions(groups: [(usize, f64, f64); 2], seed: u64) -> Table {
    let mut random = seed::stream(seed, 7);
    let rows = groups.into_iter().zip([0.0, 1.0]).flat_map(|own| vec![own; own.0.0]);
    let rows = rows.map(|((_, slope, shift), group)| {
        let [x, y, z] = [(); 3].map(|()| random.sample::<f64, _>(StandardNormal));
        [x + shift, slope * x + y + shift, z + shift, group]
    });
    let mut columns = Unit::numbered(3, &Spelling::real());
    columns.push(Unit::visible("arm", Spelling::binary("placebo", "drug")));
    Table::from_numbers(columns, rows).unwrap()
}

fn run(table: &Table, permutations: usize) -> Comparison {
    let settings = CompareSettings { permutations: Some(permutations), ..Default::default() };
    compare(table, table.columns().len() - 1, &settings, &Silent).unwrap()
}

#[test]
fn a_planted_difference_is_found_at_its_edge() {
    let table = regressions([(1000, 0.0, 0.0), (1500, 0.5, 1.0)], 1);
    let found = run(&table, 99);
    // The slope is minus an entry of the precision matrix, and adds to the second column's variance.
    let wanted = 0.5 * (1.0f64 + 0.6 * 0.25).sqrt();
    let [planted, others @ ..] = &found.edges[..] else { panic!() };
    assert_close(&[planted.difference], &[wanted], 3.0 * planted.error, "difference");
    assert!(planted.error < 0.07 && planted.p_value == 0.01 && found.p_value == 0.01);
    assert!(others.len() == 2 && others.iter().all(|edge| edge.p_value > 0.05));
    assert!(found.strength_p_value == 0.02 && found.groups[1].name == "drug");
}

#[test]
fn unequal_groups_that_differ_only_in_their_means_get_even_p_values() {
    let found = (0..150).map(|seed| run(&regressions([(120, 0.5, 0.0), (40, 0.5, 3.0)], seed), 9));
    let found = found.map(|own| own.p_value).collect_vec();
    let share = |level: f64| found.iter().filter(|&&own| own <= level).count() as f64 / 150.0;
    assert_close(&[share(0.1), share(0.5)], &[0.1, 0.5], 0.09, "rejections");
}

#[test]
fn counted_rows_are_dealt_one_by_one() {
    // For two bits the coupling is a quarter of the log odds ratio, whose variance is Σ 1/count.
    let counts = vec![120.0, 80.0, 80.0, 120.0, 100.0, 100.0, 100.0, 100.0];
    let rows = (0..8).map(|row| [row & 1, row >> 1 & 1, row >> 2].map(f64::from));
    let table = Table::from_numbers(Unit::numbered(3, &Spelling::bits()), rows).unwrap();
    let error = counts.iter().map(|count: &f64| count.recip()).sum::<f64>().sqrt() / 4.0;
    let edge = &run(&table.weighted(counts).unwrap(), 2000).edges[0];
    assert_close(&[edge.difference, edge.error], &[-0.5 * 1.5f64.ln(), error], 3e-3, "edge");
    // The difference is 2.84 errors, which chance reaches 0.45% of the time.
    assert!((0.001..0.01).contains(&edge.p_value), "{}", edge.p_value);
}

#[test]
fn a_deal_keeps_the_groups_sizes_however_large_the_counts() {
    for counts in [[3.0, 17.0, 20.0, 1.0], [2e9, 1e9, 4e9, 30.0]] {
        let group = |counts: &[f64]| {
            let table = Table::from_numbers(Unit::numbered(1, &Spelling::bits()), [[0.0], [1.0]]);
            table.unwrap().weighted(counts.to_vec()).unwrap()
        };
        let groups = [group(&counts[..2]), group(&counts[2..])];
        let deck = Deck::new(&groups, &Default::default(), None).unwrap();
        let deals = (0..400).map(|own| deck.dealt(&mut seed::stream(0, own))).collect_vec();
        let size = counts[0] + counts[1];
        assert!(
            deals.iter().all(|shares| (crate::vector::dot(shares, &counts) - size).abs() < 1e-3)
        );
        let means =
            (0..4).map(|row| deals.iter().map(|own| own[row] / 400.0).sum()).collect::<Vec<f64>>();
        assert_close(&means, &[size / counts.iter().sum::<f64>(); 4], 0.08, "shares");
    }
}

#[test]
fn a_time_series_is_dealt_in_blocks() {
    let series = |seed: u64| {
        let slow = crate::testing::flipping(&[0.03; 3], 3000, seed);
        let rows =
            (0..3000).map(|row| [slow.rows().numbers(row), vec![f64::from(row >= 1800)]].concat());
        run(&Table::from_numbers(Unit::numbered(4, &Spelling::bits()), rows).unwrap(), 9)
    };
    let found = (0..12).map(series).collect_vec();
    assert!(found.iter().all(|own| own.block > Some(30)));
    assert!(found.iter().filter(|own| own.p_value <= 0.1).count() <= 4);
}
