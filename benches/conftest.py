"""After pytest-benchmark's own tables, print each group's speed-up."""

from collections import defaultdict

import pytest

from driftwise import _core

SECONDS = defaultdict(dict)


@pytest.fixture
def race(benchmark, side):
    """Time `work`, which plays `rounds` rounds, as one side of `group`."""

    def run(group, work, rounds):
        benchmark.group = group
        benchmark.pedantic(work, rounds=7, warmup_rounds=1)
        SECONDS[group][side] = benchmark.stats["min"] / rounds

    return run


@pytest.fixture(params=["driftwise", "numpy"])
def side(request):
    return request.param


def pytest_terminal_summary(terminalreporter):
    if not SECONDS:
        return
    terminalreporter.section(f"a round, on one thread with {_core.instruction_set()}")
    for group, sides in SECONDS.items():
        if len(sides) == 2:
            ours, theirs = sides["driftwise"], sides["numpy"]
            terminalreporter.line(
                f"{group:28} {ours * 1e9:7.0f} ns  NumPy {theirs * 1e9:7.0f} ns"
                f"  {theirs / ours:5.0f}x"
            )
