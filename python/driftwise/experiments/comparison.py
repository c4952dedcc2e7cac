"""The results of many runs, and their statistics."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from driftwise._extras import require
from driftwise._files import write_file
from driftwise._text import number, table
from driftwise.experiments._student import student_975
from driftwise.experiments.exponents import PowerLaw, fit_runs
from driftwise.experiments.runs import Run, needs_logarithm, signed_log

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Item = TypeVar("Item")

_HEADER = '{"format": "driftwise comparison", "version": 1}'
_DIVIDER = '{"latest sweep": "below"}'
_CURVES = ("curve_rounds", "regret_curve", "switch_rounds", "knob_curves", "optimum_curves")
_COUNTS = ("dim", "rounds", "switches", "comparator_switches")


@dataclass(frozen=True)
class Summary:
    """One learner's regret on one environment, over the seeds that it finished.

    Attributes:
        scale: In a game without limits, or wherever regret passes 1e9, means would be set by one
            run. All the figures are then of `sign(r) log10(1 + |r|)`.
        excess: Its mean excess over the best learner of its game, on the seeds that both finished.
        interval: A 95% Student t interval for that, which does not allow for picking the best.
        failed: How many of its runs raised. It ranks below every learner with fewer.
    """

    env: str
    game: str
    learner: str
    scale: Literal["regret", "signed log10 of regret"]
    runs: int
    mean: float
    q10: float
    median: float
    q90: float
    excess: float | None
    interval: tuple[float, float] | None
    failed: int = 0


class Comparison:
    """What `compare` returns. Print it for a table."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self.runs = tuple(runs)

    @property
    def failures(self) -> tuple[Run, ...]:
        """The runs that raised an exception."""
        return tuple(run for run in self.runs if run.status == "failed")

    def summary(self) -> list[Summary]:
        """Return a row for each learner, best first within each environment and game.

        Fewer failed runs come first, and then less regret on the seeds that all of those finished.
        """
        rows = []
        failures = _group(self.failures, lambda run: (run.env, run.learner))
        for (env, game), by_learner in self._contests().items():
            logarithmic = needs_logarithm(game, by_learner)
            scores = {name: _scores(runs, logarithmic) for name, runs in by_learner.items()}
            failed = {name: len(failures.get((env, name), ())) for name in scores}
            ranked = _ranked(scores, failed)
            for name in ranked:
                values = list(scores[name].values())
                excess, interval = (
                    _paired(scores[name], scores[ranked[0]]) if name != ranked[0] else (None, None)
                )
                q10, median, q90 = np.quantile(values, [0.1, 0.5, 0.9]).tolist()
                scale: Any = "signed log10 of regret" if logarithmic else "regret"
                mean = float(np.mean(values))
                rows.append(
                    Summary(
                        env,
                        game,
                        name,
                        scale,
                        len(values),
                        mean,
                        q10,
                        median,
                        q90,
                        excess,
                        interval,
                        failed[name],
                    )
                )
        return rows

    def difference(
        self, first: str, second: str, env: str
    ) -> tuple[float | None, tuple[float, float] | None]:
        """Return how much more regret `first` has than `second`, and a paired 95% interval.

        It is on the scale of their `summary`. They must have played the same game.
        """
        for (name, game), by_learner in self._contests().items():
            if name == env and {first, second} <= by_learner.keys():
                logarithmic = needs_logarithm(game, by_learner)
                return _paired(
                    _scores(by_learner[first], logarithmic),
                    _scores(by_learner[second], logarithmic),
                )
        raise ValueError(f"{first} and {second} have no results in the same game on {env}")

    def exponents(
        self,
        learner: str,
        family: str | None = None,
        *,
        measure: Literal["regret", "expected_regret"] = "regret",
    ) -> PowerLaw:
        """Fit how a learner's mean regret grows over a grid, as `fit_exponents` does.

        Args:
            learner: Its name.
            family: The name of the environments' factory, if the sweep had several.
            measure: `"expected_regret"` is less noisy, but only generated environments have it.

        Raises:
            ValueError: One of its runs did not finish, or `fit_exponents` refuses them.
        """
        by_learner = _group(self.runs, lambda run: run.learner)
        if learner not in by_learner:
            raise ValueError(f"learner must be one of {list(by_learner)}, got {learner!r}")
        families = _group(by_learner[learner], lambda run: run.family or run.env)
        if family is None and len(families) == 1:
            (family,) = families
        if family not in families:
            raise ValueError(f"family must be one of {list(families)}, got {family!r}")
        try:
            return fit_runs(families[family], measure)
        except ValueError as error:
            raise ValueError(f"no exponents for {learner} on {family}: {error}") from None

    def to_frame(self) -> Any:
        """Return a pandas DataFrame with a row for each run, and no curves."""
        columns = [name for name in Run.__dataclass_fields__ if name not in (*_CURVES, "key")]
        rows = [[getattr(run, name) for name in columns] for run in self.runs]
        frame = require("pandas", "tables").DataFrame(rows, columns=columns)
        # Otherwise one unknown count would turn its column into floats.
        return frame.astype(dict.fromkeys(_COUNTS, "Int64"))

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Draw the median regret and a band from 10% to 90%, for each environment and game."""
        from driftwise.experiments._comparison_plot import plot_comparison

        return plot_comparison(self._contests(), path)

    def plot_knobs(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        env: str | None = None,
        seed: int | None = None,
    ) -> Figure:
        """Draw each of a `Bowl`'s first eight knobs: its optimum, and every learner's `mean()`.

        Args:
            path: Where to save the picture.
            env: The name of the bowl. By default the first.
            seed: The optimum differs from seed to seed, so one is drawn. By default the first.
        """
        from driftwise.experiments._knobs_plot import plot_runs

        on_bowls = (run for run in self.runs if run.knob_curves)
        for (its_env, its_seed), runs in _group(on_bowls, lambda run: (run.env, run.seed)).items():
            if env in (None, its_env) and seed in (None, its_seed):
                return plot_runs(runs, path)
        wanted = f" with env={env!r} and seed={seed!r}" if (env, seed) != (None, None) else ""
        raise ValueError(f"no run on a Bowl finished{wanted}, so there are no knobs to draw")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON lines. The file changes in one step."""
        self._write(path, earlier=())

    def _write(self, path: str | os.PathLike[str], earlier: Iterable[Run]) -> None:
        lines = [_HEADER, *map(Run._to_line, earlier), _DIVIDER, *map(Run._to_line, self.runs), ""]
        write_file(path, "\n".join(lines).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Comparison:
        """Open a file written by `save`, or the latest sweep in one kept by `compare(resume=)`."""
        return cls(cls._read(path)[-1])

    @staticmethod
    def _read(path: str | os.PathLike[str]) -> list[list[Run]]:
        """The runs kept from earlier sweeps, and then the latest's."""
        import json

        with open(os.fspath(path), encoding="utf-8-sig", errors="replace") as file:
            if file.readline(len(_HEADER) + 2) not in (_HEADER + "\n", ""):
                raise ValueError(f"{path} is not a comparison that this driftwise can read")
            parts: list[list[Run]] = [[]]
            for line_number, line in enumerate(file, 2):
                if line.strip() == _DIVIDER:
                    parts.append([])
                    continue
                try:
                    run = Run(**json.loads(line))
                    curves = {name: _frozen(getattr(run, name)) for name in _CURVES}
                    parts[-1].append(replace(run, **curves))
                except (ValueError, TypeError) as error:
                    # Only a crash leaves a line without its end, and that run never finished.
                    if line.strip() and line.endswith("\n"):
                        raise ValueError(
                            f"{path}: line {line_number} is damaged: {error}"
                        ) from None
        return parts

    def _contests(self) -> dict[tuple[str, str], dict[str, list[Run]]]:
        finished = (run for run in self.runs if run.status == "ok")
        contests = _group(finished, lambda run: (run.env, run.game))
        return {
            contest: _group(runs, lambda run: run.learner) for contest, runs in contests.items()
        }

    def _sections(self) -> list[tuple[str, list[list[str]]]]:
        """Titled tables, with each environment's together."""
        summaries = _group(self.summary(), lambda row: row.env)
        sections = []
        for env, runs in _group(self.runs, lambda run: run.env).items():
            for game, rows in _group(summaries.get(env, []), lambda row: row.game).items():
                head = [
                    "learner",
                    "runs",
                    "mean",
                    "10%",
                    "median",
                    "90%",
                    "above the best (95% interval)",
                ]
                title = f"{env}, {game}: {rows[0].scale}"
                if (allowed := runs[0].comparator_switches) is not None:
                    title += f" against the best in hindsight with switches <= {allowed}"
                sections.append((title, [head, *map(_cells, rows)]))
            unfinished = (run for run in runs if run.status != "ok")
            for (status, reason), same in _group(
                unfinished, lambda run: (run.status, run.reason)
            ).items():
                by_learner = _group(same, lambda run: run.learner).items()
                names = [
                    f"{name} ({len(own)} of its runs, first seed {own[0].seed})"
                    if status == "failed"
                    else name
                    for name, own in by_learner
                ]
                sections.append((f"{env}, {status}: {', '.join(names)}: {reason}", []))
        return sections

    def __repr__(self) -> str:
        tables = (
            f"{table([[title]])}\n{table(rows, left=1)}".strip() for title, rows in self._sections()
        )
        return "\n\n".join(tables) or "no runs"

    def _repr_html_(self) -> str:
        from html import escape

        def row(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

        return "".join(
            f"<p><b>{escape(title)}</b></p><table>"
            + "".join(row(cells, "td" if index else "th") for index, cells in enumerate(rows))
            + "</table>"
            for title, rows in self._sections()
        )


def _frozen(curve: Iterable[Any]) -> Any:
    return tuple(tuple(each) if isinstance(each, list) else each for each in curve)


def _group(items: Iterable[Item], key: Callable[[Item], Any]) -> dict[Any, list[Item]]:
    groups: dict[Any, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _scores(runs: list[Run], logarithmic: bool) -> dict[int, float]:
    return {
        run.seed: float(signed_log(run.regret)) if logarithmic else run.regret or 0.0
        for run in runs
    }


def _ranked(scores: dict[str, dict[int, float]], failed: dict[str, int]) -> list[str]:
    """A mean over the seeds that a learner survived would flatter it."""
    ranked = []
    for _, names in sorted(_group(scores, failed.__getitem__).items()):
        shared = sorted(set.intersection(*(set(scores[name]) for name in names)))
        means = {
            name: float(np.mean([scores[name][seed] for seed in shared or scores[name]]))
            for name in names
        }
        ranked += sorted(names, key=means.__getitem__)
    return ranked


def _paired(
    first: dict[int, float], second: dict[int, float]
) -> tuple[float | None, tuple[float, float] | None]:
    gaps = [first[seed] - second[seed] for seed in first if seed in second]
    if len(gaps) < 2:
        return (gaps[0] if gaps else None), None
    mean = float(np.mean(gaps))
    margin = student_975(len(gaps) - 1) * float(np.std(gaps, ddof=1)) / math.sqrt(len(gaps))
    return mean, (mean - margin, mean + margin)


def _cells(row: Summary) -> list[str]:
    excess = number(row.excess)
    if row.interval:
        excess += f" ({number(row.interval[0])} to {number(row.interval[1])})"
    return [
        row.learner,
        f"{row.runs} ({row.failed} failed)" if row.failed else str(row.runs),
        *map(number, (row.mean, row.q10, row.median, row.q90)),
        excess,
    ]
