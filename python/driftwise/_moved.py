"""Pickles name a class by its module, so the modules of release 0.1 keep their names."""

import sys

from driftwise.experiments import comparison, conformance, result, simulation, sweep
from driftwise.learners import base, combine, direction, recipes, scale, tracker

sys.modules["driftwise.learner"] = base
for module in (
    combine,
    direction,
    recipes,
    scale,
    tracker,
    comparison,
    conformance,
    result,
    simulation,
    sweep,
):
    sys.modules[f"driftwise.{module.__name__.rpartition('.')[2]}"] = module
