"""What the commands' keywords share: their help, and hints for one that is misspelled."""

import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from typing import ParamSpec, TypeVar

from heatbath.options import Reading

P = ParamSpec("P")
T = TypeVar("T")

_HELP = {
    "hidden": "Hidden layers: 500 is a restricted machine, and [500, 1000] a deep one.",
    "order": "All terms of up to this many units.",
    "connect": '"all" also links visible to visible and hidden to hidden.',
    "from_": "Start from this machine's graph and weights. It may be a path.",
    "no_biases": "Learn no biases.",
    "update": 'One unit at "random", all in a "fixed" order, or all at once ("synchronous").',
    "steps": "Steps in a run; by default the length of a listed cooling, or 100 updates a unit.",
    "updates": "Updates in a step: single units in random order, and otherwise sweeps.",
    "temperature": "The T of P(x) ∝ exp(−E(x)/T); by default the machine's own, or 1.",
    "cooling": '"constant", "geometric:0.9", "log", or a list of temperatures.',
    "start": "The first state, by unit or in order, or a file whose first row it is.",
    "clamp": 'Hold units in these states, or real ones at numbers, as in {"a": 1, "age": 40.5}.',
    "effort": "Multiplies the work that mixing and estimates may take.",
    "drop": "Leave out these columns; without names they are 1, 2, ….",
    "columns": "Keep only these columns.",
    "transpose": "The data has a row, not a column, for each unit.",
    "weights": "How many times each row counts: a column's name, or a number for each row.",
    "distribution": "The weights are an exact distribution, though they could be a survey's.",
    "sampling_weights": "Survey weights: a column's name, or a number for each row.",
    "missing": "These values are missing, as in [-99, 999].",
    "blank": "An empty cell has this value, as in tick-box exports.",
    "skip": "Lines of a file to leave out, counted from 1.",
    "header": "Whether a file's first row names its columns; by default that is told from it.",
    "delimiter": "The character between a file's cells; by default it is told from the file.",
    "levels": 'States in rising order: ["low", "high"], or {"mood": ["low", "mid", "high"]}.',
    "threshold": 'Numbers are on at this value and above: 2, or {"age": 40} for single columns.',
    "categorical": 'Give each value of these columns, or of "all", a state, and no order.',
    "real": 'These columns, or "all", hold measurements, and become Gaussian units.',
    "sheet": "A workbook's sheet, by name or number, or the variable of a .mat or .npz file.",
    "unit_axes": "The axes of an array, from 1, along which its units lie.",
    "alphabet": 'An alignment\'s letters: "protein", "rna", "dna", or the letters themselves.',
    "focus": "Keep an alignment's columns where this sequence has a residue.",
    "identity": "Rows that agree in this share of columns count as one; 0.8 to fit an alignment.",
    "groups": 'Colour the report\'s nodes, as in {"mood": ["sad", "tired"]} or {"sad": "mood"}.',
    "maximize": "Maximise the objective.",
    "output": "Also write the result to this file, in the format that its extension names.",
    "time": "Finish within so many seconds; work that has not converged may use all of them.",
    "seed": "The same seed repeats an untimed result; by default fresh for draws, and else 0.",
    "threads": "Threads to use; by default all cores.",
    "device": 'Where chains run: "cpu" or "gpu".',
    "progress": "Whether to show a bar, or a function of the stage, the share done and a figure.",
    "client": "A Dask client, over whose workers the work is spread.",
}
_ELSEWHERE_CALLED = {"n": "count", "size": "count", "n_samples": "count", "random_state": "seed"}
_ELSEWHERE_CALLED |= {"sep": "delimiter", "na_values": "missing", "skiprows": "skip"}
_OF_FILES = ("format", "instance", "vartype")
"""They say how a machine's file is read, and a method's machine has been read already."""


def _hint(keyword: str, known: tuple[str, ...]) -> str:
    import difflib

    if keyword in _OF_FILES and "maximize" in known:
        return "give it to heatbath.load"
    near = difflib.get_close_matches(_ELSEWHERE_CALLED.get(keyword, keyword), known, 1, 0.7)
    return f"did you mean {near[0]}=?" if near else "help() lists those it has"


def _signature(function: Callable[..., object]) -> inspect.Signature:
    """With `**reading` spelled out, for `help` and for completion in a notebook."""
    signature = inspect.signature(function)
    parameters = dict(signature.parameters)
    if parameters.pop("reading", None):
        for name, kind in Reading.__annotations__.items():
            parameters[name] = Parameter(
                name,
                Parameter.KEYWORD_ONLY,
                default=False if kind is bool else None,
                annotation=kind,
            )
    return signature.replace(parameters=list(parameters.values()))


def command(function: Callable[P, T]) -> Callable[P, T]:
    """Ends a docstring with the keywords that it does not explain, and refuses unknown ones."""
    signature, text = _signature(function), inspect.getdoc(function) or ""
    known = tuple(signature.parameters)
    shared = [name for name in known if name in _HELP and f"\n    {name}: " not in text]
    heading = [] if "\nArgs:" in text else ["", "Args:"]
    function.__doc__ = "\n".join([text, *heading, *(f"    {k}: {_HELP[k]}" for k in shared)])

    @functools.wraps(function)
    def checked(*operands: P.args, **keywords: P.kwargs) -> T:
        for name in keywords:
            if name not in known:
                hint = _hint(name, known)
                raise TypeError(f"{function.__name__} has no keyword {name!r}; {hint}")
        return function(*operands, **keywords)

    vars(checked)["__signature__"] = signature
    return checked
