//! Tells whether a checkpoint belongs to a fit.

use crate::machine::FitIdentity;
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
    let units = table.columns().iter();
    let words = units.flat_map(|unit| unit.spelling.words().iter().chain([&unit.name]));
    let weights = (0..table.rows().len()).map(|row| table.weight(row).to_le_bytes());
    let parts = [checksum(words), checksum([table.rows().cells()]), checksum(weights)];
    checksum(parts.map(u32::to_le_bytes))
}

fn checksum(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> u32 {
    let mut crc = Crc::new();
    parts.into_iter().for_each(|part| crc.update(part.as_ref()));
    crc.sum()
}
