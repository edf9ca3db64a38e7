//! Settings that make no sense, by themselves or together.

use super::{Method, Selection, Settings};
use crate::{Error, Result, Table, chains};

/// The message of the first fault that is found.
fn refuse<const COUNT: usize>(faults: [(bool, &str); COUNT]) -> Result<()> {
    let found = faults.into_iter().find(|&(found, _)| found);
    found.map_or(Ok(()), |(_, fault)| Err(Error::invalid(fault)))
}

impl Settings {
    pub(super) fn check(&self, table: &Table) -> Result<()> {
        self.check_counts(table)?;
        self.check_numbers(table)?;
        self.check_method()?;
        self.check_together(table)
    }

    fn check_counts(&self, table: &Table) -> Result<()> {
        let columns = table.columns().len();
        let units = match &self.from {
            Some(machine) => machine.units().len(),
            None => self.hidden.iter().fold(columns, |sum, &size| sum.saturating_add(size)),
        };
        chains::check_count(self.batch.max(self.chains).unwrap_or(0), units)?;
        let counts = [
            ("epochs", self.epochs),
            ("batch", self.batch),
            ("chains", self.chains),
            ("sweeps", self.sweeps),
            ("updates", self.updates),
            ("order", self.order),
        ];
        match counts.iter().find(|(_, count)| *count == Some(0)) {
            Some((name, _)) => Err(Error::invalid(format!("--{name} must be at least 1"))),
            None => Ok(()),
        }
    }

    fn check_numbers(&self, table: &Table) -> Result<()> {
        let is_no_penalty = |penalty: f64| !(0.0..1e30).contains(&penalty);
        let is_not_positive = |number: f64| number.is_nan() || number <= 0.0;
        refuse([
            (self.l1.is_some_and(is_no_penalty), "--l1 must be a finite number, 0 or more"),
            (self.l2.is_some_and(is_no_penalty), "--l2 must be a finite number, 0 or more"),
            (
                self.gamma.is_some_and(|gamma| !(0.0..=100.0).contains(&gamma)),
                "--gamma is a number from 0 to 100",
            ),
            (self.rate.is_some_and(is_not_positive), "--rate must be above 0"),
            (
                self.rate_decay.is_some_and(is_not_positive),
                "--rate-decay is a number of steps above 0",
            ),
            (
                self.bootstrap.is_some_and(|count| !(2..=100_000).contains(&count)),
                "--bootstrap takes from 2 to 100000 refits",
            ),
            (
                self.block.is_some_and(|block| block == 0 || block > table.rows().len() / 2),
                "--block must be from 1 to half the number of rows",
            ),
        ])
    }

    /// Warns of work that the exact method does without. It is no fault, since methods are compared
    /// under one set of options.
    pub(super) fn idle_work(&self) -> Option<String> {
        let batch = self.batch.filter(|_| self.rate.is_none());
        let idle = [("--batch", batch), ("--chains", self.chains), ("--sweeps", self.sweeps)];
        let idle: Vec<_> = idle.iter().filter_map(|(name, count)| count.and(Some(*name))).collect();
        (self.method == Some(Method::Exact) && !idle.is_empty())
            .then(|| format!("the exact method makes no use of {}", idle.join(" or ")))
    }

    /// Refuses what the method would ignore.
    fn check_method(&self) -> Result<()> {
        let [pseudo, hebb] =
            [Method::Pseudolikelihood, Method::Hebb].map(|own| self.method == Some(own));
        let has_load = self.batch.or(self.chains).or(self.sweeps).is_some();
        refuse([
            (
                pseudo && (self.rate.is_some() || has_load),
                "pseudolikelihood has no rate, batches or chains; leave them out",
            ),
            (
                hebb && (self.is_resampled() || self.sparse.is_some() || self.l1 > Some(0.0)),
                "Hebb's rule has no --l1, --sparse or --bootstrap; leave them out",
            ),
            (
                hebb && (has_load || self.epochs > Some(1) || self.valid.is_some()),
                "Hebb's rule is one pass over the rows; leave out --epochs, --batch, --chains, --sweeps and --valid",
            ),
            (
                self.updates.is_some() && !self.by_runs(),
                "--updates needs --method restarts or --method anneal",
            ),
        ])
    }

    fn check_together(&self, table: &Table) -> Result<()> {
        let from = self.from.as_ref();
        let hidden = from.map_or(!self.hidden.is_empty(), |from| !from.graph().hidden().is_empty());
        let pseudo = self.method == Some(Method::Pseudolikelihood);
        refuse([
            (
                self.sparse.is_some() && self.l1.is_some(),
                "--sparse chooses its own L1 penalty; leave out one of them",
            ),
            (
                self.gamma.is_some() && self.sparse != Some(Selection::Ebic),
                "--gamma needs --sparse, with the extended BIC",
            ),
            (self.rate_decay.is_some() && self.rate.is_none(), "--rate-decay needs --rate"),
            (
                hidden && (pseudo || self.is_resampled() || self.sparse.is_some()),
                "pseudolikelihood, --sparse and --bootstrap are for machines without hidden units; leave out one or the other",
            ),
            (
                self.is_resampled() && table.is_distribution(),
                "--bootstrap needs rows to resample; give weights that are counts",
            ),
            (
                from.is_some_and(|machine| !machine.clause_costs().is_empty()),
                "a machine with clauses of three or more literals cannot be learned; start from one without",
            ),
            (
                self.valid
                    .as_ref()
                    .is_some_and(|valid| valid.columns().len() != table.columns().len()),
                "the held-out rows need the same columns as the data",
            ),
            (
                from.is_some()
                    && (self.connect_all || self.order.is_some() || !self.hidden.is_empty()),
                "--from gives the graph, so leave out --hidden, --order and --connect",
            ),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::States;

    #[test]
    fn what_a_method_would_ignore_is_refused_by_name() {
        let table = Table::from_bits(States::from_rows(2, [[0, 1], [1, 1]])).unwrap();
        let by = |method| Settings { method: Some(method), ..Settings::default() };
        for (settings, option) in [
            (Settings { epochs: Some(5), ..by(Method::Hebb) }, "--epochs"),
            (Settings { valid: Some(table.clone()), ..by(Method::Hebb) }, "--valid"),
            (Settings { gamma: Some(0.5), ..by(Method::Pcd) }, "--gamma needs --sparse"),
            (Settings { rate_decay: Some(9.0), ..by(Method::Pcd) }, "--rate-decay needs --rate"),
        ] {
            let refusal = settings.check(&table).unwrap_err().to_string();
            assert!(refusal.contains(option), "{refusal}");
        }
        let exact = Settings { batch: Some(1), chains: Some(64), ..by(Method::Exact) };
        assert!(exact.idle_work().unwrap().ends_with("of --batch or --chains"));
        assert!(
            Settings { rate: Some(0.1), ..exact }.idle_work().unwrap().ends_with("of --chains")
        );
    }
}
