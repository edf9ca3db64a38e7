"""Boltzmann machines: sample, anneal, learn and score, fast and with error bars.

Keywords are the options of the `heatbath` command, and results carry its JSON fields.
`heatbath.dimod` and `heatbath.sklearn` stand in for those libraries' own classes.
"""

from heatbath import _native, options, results
from heatbath._constraints import Constraint
from heatbath.chains import Chains
from heatbath.commands import compare, data, fit, load, posterior
from heatbath.machine import Fit, Machine
from heatbath.results import ConvergenceWarning, HeatbathWarning

__version__ = _native.VERSION
__all__ = [
    "Chains",
    "Constraint",
    "ConvergenceWarning",
    "Fit",
    "HeatbathWarning",
    "Machine",
    "compare",
    "data",
    "fit",
    "load",
    "options",
    "posterior",
    "results",
]
