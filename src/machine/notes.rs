//! Provenance as named texts, which is how model files and summaries show it.

use super::texts::{Notes, take, text};
use super::{Checkpoint, Origin, Preprocessing, Temperature, Training};
use crate::{Error, Result, message};
use std::collections::BTreeMap;

impl Origin {
    /// The temperature, preprocessing, training, checkpoint and remarks, as texts by name.
    pub fn notes(&self) -> BTreeMap<String, String> {
        let Self { preprocessing, training, checkpoint, .. } = self;
        let temperature = Some(self.temperature.value()).filter(|&value| value != 1.0);
        let stage = checkpoint.map(|at| if at.in_last_stage { "last" } else { "trial" });
        let flag = |is_set: bool| text(&is_set.then_some(true));
        let typed = [
            ("temperature", text(&temperature)),
            ("method", text(&training.method)),
            ("seed", text(&training.seed)),
            ("converged", text(&training.converged)),
            ("rows", text(&training.rows)),
            ("sampling_weights", flag(training.sampling_weights)),
            ("time_series", flag(training.time_series)),
            ("independent_rows", text(&training.independent_rows)),
            ("adaptive_prior", flag(training.adaptive_prior)),
            ("l2", text(&training.l2)),
            ("l1", text(&training.l1)),
            ("penalty", text(&training.penalty)),
            ("selection", text(&training.selection)),
            ("curve", text(&training.loss)),
            ("errors", text(&training.errors)),
            ("bootstrap", text(&training.bootstrap)),
            ("block", text(&training.block)),
            ("warnings", (!training.warnings.is_empty()).then(|| training.warnings.join("\n"))),
            ("spent", checkpoint.map(|at| format!("{:.6}", at.spent))),
            ("stage", text(&stage)),
            ("unfinished_fit", text(&self.unfinished_fit)),
        ];
        let mut notes = self.remarks.clone();
        let typed = typed.into_iter().chain(preprocessing.texts());
        notes.extend(typed.filter_map(|(name, text)| Some((name.into(), text?))));
        notes
    }

    /// The inverse of [`notes`](Self::notes). Any note that is not understood is kept as a remark,
    /// except a wrong temperature, which would change every result.
    pub fn from_notes(mut remarks: BTreeMap<String, String>) -> Result<Self> {
        let notes = &mut remarks;
        let temperature = notes.remove("temperature").map(|text| text.parse::<Temperature>());
        let temperature = temperature.transpose().map_err(|error| {
            Error::invalid(message!["the machine's note \"temperature\" is wrong: ", error])
        })?;
        let preprocessing = Preprocessing::take(notes);
        let warnings = notes.remove("warnings").unwrap_or_default();
        let training = Training {
            method: take(notes, "method"),
            seed: take(notes, "seed"),
            converged: take(notes, "converged"),
            rows: take(notes, "rows"),
            sampling_weights: take(notes, "sampling_weights").unwrap_or(false),
            time_series: take(notes, "time_series").unwrap_or(false),
            independent_rows: take(notes, "independent_rows"),
            adaptive_prior: take(notes, "adaptive_prior").unwrap_or(false),
            l2: take(notes, "l2"),
            l1: take(notes, "l1"),
            penalty: take(notes, "penalty"),
            selection: take(notes, "selection"),
            loss: take(notes, "curve"),
            errors: take(notes, "errors"),
            bootstrap: take(notes, "bootstrap"),
            block: take(notes, "block"),
            warnings: warnings.lines().map(String::from).collect(),
        };
        let (temperature, checkpoint) = (temperature.unwrap_or_default(), take_checkpoint(notes));
        let unfinished_fit = take(notes, "unfinished_fit");
        Ok(Self {
            temperature,
            preprocessing,
            training,
            checkpoint,
            unfinished_fit,
            remarks,
            ..Self::default()
        })
    }
}

fn take_checkpoint(notes: &mut Notes) -> Option<Checkpoint> {
    let spent = notes.get("spent")?.parse().ok().filter(|&spent: &f64| spent >= 0.0)?;
    let in_last_stage = notes.remove("stage")? == "last";
    notes.remove("spent");
    Some(Checkpoint { spent: spent.min(1.0), in_last_stage })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::{Loss, Method, Penalty, Selection, Uncertainty};

    fn notes(pairs: &[(&str, &str)]) -> Notes {
        pairs.iter().map(|&(name, text)| (name.into(), text.into())).collect()
    }

    #[test]
    fn every_stored_note_is_understood_and_written_back() {
        let stored = notes(&[
            ("temperature", "2.5"),
            ("threshold", "-0.5"),
            ("identity", "0.8"),
            ("focus", "DYR_ECOLI/1-159"),
            ("alignment_columns", "1-51,55-55 of 171"),
            ("method", "pseudolikelihood"),
            ("seed", "18446744073709551615"),
            ("converged", "false"),
            ("rows", "40.25"),
            ("sampling_weights", "true"),
            ("time_series", "true"),
            ("independent_rows", "12"),
            ("adaptive_prior", "true"),
            ("l2", "0"),
            ("l1", "3"),
            ("penalty", "held-out"),
            ("selection", "cv"),
            ("curve", "reconstruction loss"),
            ("errors", "conditional-curvature"),
            ("bootstrap", "200"),
            ("block", "10"),
            ("warnings", "one\ntwo"),
            ("spent", "0.250000"),
            ("stage", "trial"),
        ]);
        let origin = Origin::from_notes(stored.clone()).unwrap();
        assert!(origin.remarks.is_empty());
        assert_eq!(origin.notes(), stored);
        assert_eq!(origin.preprocessing.columns.unwrap().runs, [0..51, 54..55]);
        let Training { method, penalty, selection, loss, errors, .. } = origin.training;
        assert_eq!(
            (method.unwrap(), penalty.unwrap(), selection.unwrap()),
            (Method::Pseudolikelihood, Penalty::HeldOut, Selection::Cv)
        );
        assert_eq!(
            loss.zip(errors),
            Some((Loss::Reconstruction, Uncertainty::ConditionalCurvature))
        );
    }

    #[test]
    fn a_users_notes_are_kept_and_a_wrong_temperature_is_refused() {
        let own = notes(&[("method", "by eye"), ("stage", "draft"), ("lab", "B")]);
        let origin = Origin::from_notes(own.clone()).unwrap();
        assert_eq!((origin.notes(), origin.training), (own, Training::default()));
        assert!(Origin::from_notes(notes(&[("temperature", "-1")])).is_err());
    }
}
