//! Tells whether a checkpoint belongs to a fit.

use crate::machine::{FitIdentity, Kind};
use crate::{Message, Setting, Table, learn, message};
use flate2::Crc;
use itertools::Itertools;
use strum::VariantArray;

/// The data, and every setting but those that say only where the fit runs and for how long.
pub(super) fn of(table: &Table, settings: &learn::Settings) -> FitIdentity {
    fn text(value: Option<impl ToString>) -> Option<String> {
        value.map(|value| value.to_string())
    }
    let learn::Settings { hidden, from, valid, .. } = settings;
    let weights = from.iter().flat_map(|from| from.weights()).map(|weight| weight.to_le_bytes());
    let named = [
        (Setting::Hidden, (!hidden.is_empty()).then(|| hidden.iter().join(","))),
        (Setting::HiddenUnits, text(settings.hidden_units.filter(|&kind| kind != Kind::Binary))),
        (Setting::Population, settings.population.then(String::new)),
        (Setting::Order, text(settings.order)),
        (Setting::Connect, settings.connect_all.then(|| "all".into())),
        (Setting::From, text(from.as_ref().map(|_| checksum(weights)))),
        (Setting::Temperature, text(settings.temperature.map(|own| own.value()))),
        (Setting::NoBiases, settings.no_biases.then(String::new)),
        (Setting::Method, text(settings.method)),
        (Setting::L2, text(settings.l2)),
        (Setting::L1, text(settings.l1)),
        (Setting::Select, text(settings.sparse)),
        (Setting::Gamma, text(settings.gamma)),
        (Setting::Bootstrap, text(settings.bootstrap)),
        (Setting::Block, text(settings.block)),
        (Setting::Rate, text(settings.rate)),
        (Setting::RateDecay, text(settings.rate_decay)),
        (Setting::Epochs, text(settings.epochs)),
        (Setting::Batch, text(settings.batch)),
        (Setting::Chains, text(settings.chains)),
        (Setting::Sweeps, text(settings.sweeps)),
        (Setting::Updates, text(settings.updates)),
        (Setting::Valid, text(valid.as_ref().map(of_table))),
        (Setting::Seed, text(Some(settings.seed))),
    ];
    let given =
        named.into_iter().filter_map(|(setting, value)| Some((setting.name().into(), value?)));
    let seconds = settings.time.map(|time| time.as_secs_f64());
    FitIdentity { data: of_table(table), settings: given.collect(), seconds }
}

/// How the fit that was `saved` differs from this one, if it does.
pub(super) fn difference(own: &FitIdentity, saved: &FitIdentity) -> Option<Message> {
    if own.data != saved.data {
        return Some("to other data, or to data that was read with other options".into());
    }
    let differs =
        |setting: &&Setting| own.settings.get(setting.name()) != saved.settings.get(setting.name());
    let &setting = Setting::VARIANTS.iter().find(differs)?;
    Some(match saved.settings.get(setting.name()) {
        None => message!["without ", setting],
        Some(_) if [Setting::From, Setting::Valid].contains(&setting) => {
            message!["with another ", setting]
        }
        Some(value) if value.is_empty() => message!["with ", setting],
        Some(value) => message!["with ", setting.with(value)],
    })
}

/// A short name that fits which do not differ share.
pub(super) fn label(own: &FitIdentity) -> String {
    let texts = own.settings.iter().flat_map(|(name, value)| [name, value]);
    format!("{:08x}", checksum(texts) ^ own.data)
}

fn of_table(table: &Table) -> u32 {
    let (units, rows) = (table.columns(), table.rows());
    let words = units.iter().flat_map(|unit| {
        let order = (unit.kind() == Kind::Ordered).then_some("<");
        unit.spelling.words().iter().chain([&unit.name]).map(String::as_str).chain(order)
    });
    let figures = (0..rows.len()).flat_map(|row| {
        let numbers = rows.numeric_columns().iter().map(move |&column| rows.number(row, column));
        numbers.chain([table.weight(row)]).map(f64::to_le_bytes)
    });
    let parts = [checksum(words), checksum([rows.cells()]), checksum(figures)];
    checksum(parts.map(u32::to_le_bytes))
}

fn checksum(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u32 {
    let mut crc = Crc::new();
    parts.into_iter().for_each(|part| crc.update(part.as_ref()));
    crc.sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Spelling, Unit};

    #[test]
    fn a_number_an_order_and_a_kind_of_hidden_unit_each_make_another_fit() {
        let fit = |spelling: Spelling, age: f64, settings: &learn::Settings| {
            let units = vec![Unit::visible("x", spelling), Unit::visible("age", Spelling::real())];
            of(&Table::from_numbers(units, [[0.0, 40.0], [2.0, age]]).unwrap(), settings)
        };
        let (words, plain) = (["1", "2", "3"], learn::Settings::default());
        let ordered = || Spelling::ordered(words).unwrap();
        let from_first = |other| difference(&fit(ordered(), 41.0, &plain), &other);
        assert_eq!(from_first(fit(ordered(), 41.0, &plain)), None);
        assert!(from_first(fit(ordered(), 41.5, &plain)).is_some());
        assert!(from_first(fit(Spelling::categorical(words).unwrap(), 41.0, &plain)).is_some());
        let counts = learn::Settings { hidden_units: Some(Kind::Binomial(4)), ..plain.clone() };
        let how = from_first(fit(ordered(), 41.0, &counts));
        assert_eq!(how, Some(message!["with ", Setting::HiddenUnits.with("binomial:4")]));
    }
}
