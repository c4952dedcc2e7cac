"""The search that tunes every peer, and `peers.json`, which keeps what it found.

A grid maps each name to its values. Numbers ascend, and 0 and infinity are natural ends. Strings
name different rules. Give a script the argument `retune` after changing a peer or a problem.
"""

import itertools
import json
import sys
from math import inf
from pathlib import Path

import numpy as np

STORE = Path(__file__).with_name("peers.json")
# A smaller share of the regret is no gain, or an endless approach to a limit would never stop.
TIE = 1e-3
# A rule is given up while its regret is above the best rule's by more than this share.
HOPELESS = 0.5


def around(axis, value, reach):
    """The values within `reach` steps. The axis grows geometrically where it is too short."""
    if isinstance(value, str):
        return [value]
    while axis.index(value) < reach and axis[0] > 0:
        axis.insert(0, float(f"{axis[0] ** 2 / axis[1]:.2g}"))
    while axis.index(value) + reach >= len(axis) and axis[-1] < inf:
        axis.append(float(f"{axis[-1] ** 2 / axis[-2]:.2g}"))
    at = axis.index(value)
    return axis[max(0, at - reach) : at + reach + 1]


def search(regrets, grid, start=None, reach=1):
    """A setting that no neighbour beats, not even a diagonal one; and the best of the start.

    `regrets(settings)` has a row for each seed and a column for each setting. The search plays all
    of `start`, which is part of the grid or else the whole, and walks downhill from each rule's
    best. Where settings are cheap and calls are dear, a longer `reach` looks further at each step.
    """
    axes, means, leaders = [list(axis) for axis in grid.values()], {}, {}

    def unplayed(centre, reach):
        near = (around(axis, value, reach) for axis, value in zip(axes, centre, strict=True))
        return [setting for setting in itertools.product(*near) if setting not in means]

    first = batch = list(itertools.product(*(grid | (start or {})).values()))
    while batch:
        means.update(zip(batch, np.mean(regrets(batch), axis=0), strict=True))
        for setting in sorted(batch, key=means.get):
            rule = tuple(value for value in setting if isinstance(value, str))
            lead = means[leaders.setdefault(rule, setting)]
            if means[setting] < lead - TIE * abs(lead):
                leaders[rule] = setting
        best = min(leaders.values(), key=means.get)
        batch = [
            setting
            for leader in leaders.values()
            if means[leader] <= means[best] + HOPELESS * abs(means[best]) and unplayed(leader, 1)
            for setting in unplayed(leader, reach)
        ]
    return best, min(first, key=means.get)


def tuned(name, score, regrets, grid, hedge=False, **options):
    """A peer's regret on each seed, which is `score(setting)`, and that setting in words.

    They come from the store, unless it lacks them or the script was told to `retune`. A wider
    search can fit the luck of its own runs, so `hedge` scores the start's best too, and keeps the
    better of the two.
    """
    store = json.loads(STORE.read_text())
    if name not in store or "retune" in sys.argv:
        best, first = search(regrets, grid, **options)
        scores = {each: score(each) for each in dict.fromkeys([best, first] if hedge else [best])}
        best = min(scores, key=lambda each: np.mean(scores[each]))
        # JSON has no infinity.
        setting = {k: "inf" if v == inf else v for k, v in zip(grid, best, strict=True)}
        found = {"setting": setting, "regrets": np.ravel(scores[best]).round(3).tolist()}
        store = json.loads(STORE.read_text()) | {name: found}
        lines = (f"  {json.dumps(key)}: {json.dumps(store[key])}" for key in sorted(store))
        STORE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    words = ", ".join(f"{key} {value}" for key, value in store[name]["setting"].items())
    return store[name]["regrets"], words
