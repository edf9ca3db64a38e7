//! Gives the cells of a text table their meaning, once each unit has its column.

use super::cell::text_of;
use super::counts;
use super::grid::Grid;

use crate::formats::number::{self, ThousandsCheck};
use crate::formats::tables::decoder::{self, Decoder, UnitValues};
use crate::formats::tables::matching::{Matched, UnitRule, UnitSource};
use crate::formats::tables::value::{BadColumn, Distinct, Value, is_list, standard_pair};
use crate::formats::tables::{
    Declared, TableReader, as_argument, polarity, quoted, spelling, threshold_for,
};
use crate::machine::Unit;
use crate::{Result, Setting, message};
use itertools::{Itertools, izip};

/// A column of one value is in doubt if it is empty this much more often than the others.
const MOST_EXTRA_BLANKS: f64 = 0.1;

/// A decoder for each unit. Without a machine, the units get their spellings too.
pub(super) fn decode(
    grid: &mut Grid,
    matched: &mut Matched,
    reader: &mut TableReader,
) -> Result<Vec<Decoder>> {
    check_encoding(grid, matched)?;
    if matched.weights.is_none() {
        counts::check(grid, matched, reader.machine.is_some())?;
    }
    let place = |(unit, source): (&Unit, &UnitSource)| {
        source.column().filter(|_| !unit.kind().is_numeric())
    };
    let places = matched.units.iter().zip(&matched.sources).map(place).collect_vec();
    for (unit, &place, rule) in izip!(&matched.units, &places, &mut matched.rules) {
        if let Some(place) = place {
            read_marks(grid, place, unit, rule, reader);
            read_blanks(grid, place, rule, reader);
            read_lists(grid, place, rule, reader)?;
            if rule.cut.is_some() {
                let mut points = ThousandsCheck::default();
                grid.values[place].iter().for_each(|seen| points.see(seen.line, &seen.text));
                grid.check_thousands(place, points)?;
            }
        }
    }

    if reader.machine.is_none() && reader.preprocessing.blank.is_none() {
        check_blanks(grid, &places, &matched.rules)?;
    }
    let values = |place: &Option<usize>| place.map_or(&[][..], |place| &grid.values[place]);
    let columns = UnitValues {
        values: &places.iter().map(values).collect_vec(),
        rows: grid.rows(),
        has_header: grid.header.is_some(),
        is_array: false,
        blame: &|bad: BadColumn| {
            grid.blame(places[bad.column].unwrap_or_default(), bad.line, bad.cause)
        },
    };
    let decoders = decoder::decoders(matched, &columns, reader)?;
    let mut uncut = Vec::new();
    for (place, decoder) in
        izip!(&places, &decoders).filter_map(|(place, own)| Some(((*place)?, own)))
    {
        let (values, overflowed) = (&grid.values[place], grid.columns[place].overflowed());
        if let Some(cut) = decoder.cut {
            uncut.extend(
                (overflowed && Some(cut.on) != reader.preprocessing.threshold)
                    .then_some((place, cut.on)),
            );
        } else if let Some(last) = values.last().filter(|_| overflowed) {
            let cause = "writes its values in too many ways; spell each state in one way";
            return Err(grid.blame(place, last.line, cause));
        }
    }
    cut_again(grid, &uncut, reader).map(|()| decoders)
}

/// A mark such as `NA` is a state where it is declared one, and a label may name a missing code.
fn read_marks(grid: &mut Grid, place: usize, unit: &Unit, rule: &UnitRule, reader: &TableReader) {
    let shared = reader.options.levels.iter().filter(|levels| levels.column.is_none());
    let holds_all = |states: &&Vec<String>| {
        grid.values[place]
            .iter()
            .all(|seen| states.iter().any(|state| Value::of(state) == seen.value))
    };
    let states = match (&rule.levels, rule.declared.states()) {
        (Some(states), _) => &states[..],
        _ if reader.machine.is_some() => unit.spelling.words(),
        (None, Some(states)) => states,
        _ => shared.map(|levels| &levels.states).find(holds_all).map_or(&[][..], |states| states),
    };
    let labelled = reader.missing_codes(&rule.declared);
    grid.reinterpret(place, |seen| {
        if labelled.contains(&seen.value) {
            return Some(Distinct { value: Value::Missing, ..seen.clone() });
        }
        let is_state = seen.value == Value::Missing
            && states.contains(&seen.text)
            && (rule.levels.is_some() || !reader.options.missing.contains(&seen.text));
        let value =
            || Value::of(&seen.text).number().map_or(Value::Word(seen.text.clone()), Value::Number);
        is_state.then(|| Distinct { value: value(), ..seen.clone() })
    });
}

/// Gives empty cells the value of `blank`, in the column's own word for it if it has one.
fn read_blanks(grid: &mut Grid, place: usize, rule: &mut UnitRule, reader: &TableReader) {
    let Some(blank) = &reader.preprocessing.blank else { return };
    let (values, value) = (&grid.values[place], Value::of(blank));
    let pair = standard_pair(values.iter().map(|seen| &seen.value))
        .zip(values.first())
        .zip(value.meaning());
    let text = pair.map_or(blank.clone(), |((pair, seen), state)| {
        spelling::in_case_of(&seen.text, pair[state])
    });
    // Beside a tick, whatever its word, a blank is off unless it says yes.
    if let ([tick], None, Declared::Nothing) = (&values[..], pair, &rule.declared)
        && value != Value::Missing
        && (tick.value.is_word() || value.is_word())
    {
        let mut states = vec![text.clone(), tick.word()];
        states.rotate_left(usize::from(polarity::sign(blank) > 0));
        rule.declared = Declared::Order(states);
    }
    grid.reinterpret(place, |seen| {
        seen.text.is_empty().then(|| Distinct::once(Value::of(&text), text.clone(), seen.line))
    });
}

/// `1,2` lists two choices of an answer, unless it can only be a number with a decimal comma.
fn read_lists(grid: &mut Grid, place: usize, rule: &UnitRule, reader: &TableReader) -> Result<()> {
    let values = &grid.values[place];
    let with_commas = || values.iter().filter(|seen| seen.text.contains(','));
    let Some(first) = with_commas().find(|seen| !seen.value.is_word()) else { return Ok(()) };
    let are_lists = with_commas().all(|seen| is_list(&seen.text))
        && (!grid.layout.has_decimal_comma()
            || rule.categorical
            || with_commas().any(|seen| seen.value.is_word()));
    match rule.cut {
        None if are_lists => grid.reinterpret(place, |seen| {
            is_list(&seen.text)
                .then(|| Distinct { value: Value::Word(seen.text.clone()), ..seen.clone() })
        }),
        Some(cut)
            if are_lists
                && !cut.is_named
                && reader.machine.is_none()
                && is_chosen_alone(first, values) =>
        {
            let name = grid.name(place);
            let cause = message![
                format!(
                    "holds {}, which could list choices or be one number; give ",
                    quoted(&first.text)
                ),
                message![
                    Setting::Categorical.with(as_argument(&name)),
                    " or ",
                    threshold_for(&name, cut.on)
                ]
            ];
            return Err(grid.blame(place, first.line, cause));
        }
        _ => {}
    }
    Ok(())
}

/// Whether the last part of a list is no higher than a choice that also stands alone.
fn is_chosen_alone(list: &Distinct, values: &[Distinct]) -> bool {
    let last = list.text.rsplit(',').next().and_then(|part| number::parse(part, false));
    values.iter().any(|seen| !seen.text.contains(',') && seen.value.number() >= last)
}

/// Refuses a column of one value and many empty cells, which may mean no as well as missing.
fn check_blanks(grid: &Grid, places: &[Option<usize>], rules: &[UnitRule]) -> Result<()> {
    let share =
        |place: usize, text: &str| grid.columns[place].count(text) as f64 / grid.rows() as f64;
    let varying = places.iter().flatten().copied().filter(|&place| grid.values[place].len() > 1);
    let shares = varying
        .map(|place| share(place, "") + share(place, "."))
        .sorted_by(f64::total_cmp)
        .collect_vec();
    let most = shares.get(shares.len() / 2).map_or(0.0, |median| median + MOST_EXTRA_BLANKS);
    for (place, rule) in places.iter().zip(rules).filter_map(|(&place, rule)| Some((place?, rule)))
    {
        let [tick] = &grid.values[place][..] else { continue };
        let Some(blank) = ["", "."].into_iter().find(|blank| share(place, blank) > most) else {
            continue;
        };
        if polarity::sign(&tick.text) < 0
            || rule.levels.is_some()
            || !matches!(rule.declared, Declared::Nothing) && !blank.is_empty()
        {
            continue;
        }
        let (cells, remedy) = match blank {
            "" => ("empty cells", Setting::Blank.with(0)),
            _ => ("dots", Setting::Levels.with(as_argument(&format!(".,{}", tick.text)))),
        };
        let cause = message![
            format!("holds only {} and {cells}, as ticked boxes do; give ", quoted(&tick.text)),
            message![
                remedy,
                " if those mean no, or ",
                Setting::Blank.with("NA"),
                " if they are missing"
            ]
        ];
        return Err(grid.blame(place, tick.line, cause));
    }
    Ok(())
}

/// Reads some columns again, each with its own threshold. The first pass had room for few of their
/// numbers, and cut the rest at the plain one.
fn cut_again(grid: &mut Grid, columns: &[(usize, f64)], reader: &TableReader) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let (mut records, mut record) = (grid.records()?, csv::ByteRecord::new());
    for row in grid.codes.chunks_mut(grid.columns.len()) {
        records.next(&mut record)?;
        for &(place, on) in columns {
            let value = || {
                reader.value_of(
                    &text_of(record.get(place).unwrap_or_default()),
                    grid.layout.has_decimal_comma(),
                )
            };
            super::dictionary::cut_again(&mut row[place], value, on);
        }
    }
    Ok(())
}

/// Bytes that the file's encoding lacks all decode to U+FFFD, which would merge different words.
fn check_encoding(grid: &Grid, matched: &Matched) -> Result<()> {
    let garbled = |text: &str| text.contains(char::REPLACEMENT_CHARACTER);
    let blame = |place, line| {
        grid.blame(
            place,
            line,
            "is not in the encoding of the text above it; save the table as CSV in UTF-8",
        )
    };
    for place in matched.sources.iter().filter_map(|source| source.column()) {
        if let Some(seen) = grid.values[place].iter().find(|seen| garbled(&seen.text)) {
            return Err(blame(place, seen.line));
        }
    }
    // A garbled name may be why a unit found no column.
    let matters =
        |place| !matched.absent.is_empty() || matched.sources.contains(&UnitSource::Column(place));
    match (0..grid.columns.len()).find(|&place| garbled(&grid.name(place)) && matters(place)) {
        Some(place) => Err(blame(place, grid.layout.first_line)),
        None => Ok(()),
    }
}
