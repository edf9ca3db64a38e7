"""The commands that take a machine, as its methods."""

import os
from typing import Unpack

from heatbath import _data, options, results
from heatbath._call import call
from heatbath._contents import Contents
from heatbath._data import Data
from heatbath._keywords import documented, warn
from heatbath.options import Path


class Commands(Contents):
    """The part of a `Machine` that runs the command's own code."""

    @documented("sample", without=("model", "count"))
    def sample(
        self, count: int | None = None, **keywords: Unpack[options.Sample]
    ) -> results.Samples:
        """Draws states of the visible units; 1,000 by default."""
        given = dict(model=self._native, count=count, **keywords)
        return call("sample", given, lambda outcome: outcome.rows(results.Samples))

    @documented("anneal", without=("problem",))
    def anneal(self, **keywords: Unpack[options.Anneal]) -> results.Solution:
        """Searches for the lowest energy."""
        solution = results.Solution()
        solution.names = self.names
        solution.labels = list(self._labels or solution.names)
        given = dict(problem=self._native, **keywords)
        return call("anneal", given, lambda outcome: outcome.filling(solution))

    @documented("score", without=("model", "data"))
    def score(self, data: Data | None = None, **keywords: Unpack[options.Score]) -> results.Score:
        """Finds log Z and, with data, its log-likelihood."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("score", given, lambda outcome: outcome.filling(results.Score()))

    @documented("fill", without=("model", "data"))
    def fill(self, data: Data, **keywords: Unpack[options.Fill]) -> results.Filled:
        """Gives each missing cell its likeliest state, which also classifies."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("fill", given, lambda outcome: outcome.rows(results.Filled, data))

    @documented("features", without=("model", "data"))
    def features(self, data: Data, **keywords: Unpack[options.Features]) -> results.Features:
        """Finds each row's hidden activations."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("features", given, lambda outcome: outcome.rows(results.Features, data))

    @documented("recall", without=("model", "cues"))
    def recall(self, cues: Data, **keywords: Unpack[options.Recall]) -> results.Memories:
        """Settles each cue at zero temperature."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, cues=cues))
        return call("recall", given, lambda outcome: outcome.rows(results.Memories, cues))

    @documented("run", without=("model",))
    def run(self, **keywords: Unpack[options.Run]) -> results.Trace:
        """Follows one chain, step by step."""
        given = dict(model=self._native, **keywords)
        return call("run", given, lambda outcome: outcome.filling(results.Trace()))

    @documented("equilibrium", without=("model",))
    def equilibrium(self, **keywords: Unpack[options.Equilibrium]) -> results.Equilibrium:
        """Sets restarts and one long run beside the exact distribution."""
        given = dict(model=self._native, **keywords)
        return call("equilibrium", given, lambda outcome: outcome.filling(results.Equilibrium()))

    @documented("show", without=("model", "data"))
    def show(
        self, data: Data | None = None, **keywords: Unpack[options.Show]
    ) -> results.Description:
        """Describes the machine and, with data, checks it against them."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, data=data))
        return call("show", given, lambda outcome: outcome.filling(results.Description()))

    @documented("scan", without=("model", "sequence"))
    def scan(self, sequence: Data, **keywords: Unpack[options.Scan]) -> results.Scan:
        """Finds what each single change does to the log probability of a sequence or row."""
        given = dict(model=self._native, **_data.inputs(keywords, self._native, sequence=sequence))
        return call("scan", given, lambda outcome: outcome.filling(results.Scan()))

    def save(self, path: Path, *, to: str | None = None) -> None:
        """Writes the format that `to` names, or else the one that the extension does."""
        given = dict(input=self._native, output=os.fspath(path), to=to)
        for note in call("convert", given, lambda outcome: outcome.fields["notes"]):
            warn(note)
