"""Every learner runs every scenario of `benches/scenarios.py`."""

import math

import pytest
from scenarios import PLAYERS, SCENARIOS, figure, limit
from seeds import FALSE_ALARMS, FIRST, too_many, usually

KNOWN_FAILURES = {
    ("latency with timeouts", "wide"): "timeouts drown the signal: median 0.46",
    ("latencies told as they end", "wide"): "timeouts drown the signal: median 0.29",
    ("a level for each batch", "wide"): "each new level costs it: median 0.74",
    ("a level that leaps for eight rounds", "wide"): "each leap costs it: median 0.36",
    ("the same, from a level of zero", "wide"): "each leap costs it: median 0.36",
    ("a switch under a swing", "wide"): "a quarter of the runs are above the limit",
    ("a fifth never told", "wide"): "a third of the runs are above the limit",
}


@pytest.mark.parametrize("player", PLAYERS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_it_learns(scenario, player, request):
    if reason := KNOWN_FAILURES.get((scenario, player)):
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=False))
    case = PLAYERS[player], SCENARIOS[scenario]
    usually(lambda seed: figure(*case, seed), limit(*case))


def test_usually_fails_on_a_bad_figure_and_stops_once_it_knows():
    for bad in (1.1, math.nan, (0, 2)):
        with pytest.raises(AssertionError, match="4 of 4 seeds are above 1"):
            usually(lambda seed, bad=bad: bad, 1)
    usually(lambda seed: [2, 2, 2, 1, 1][seed - FIRST], 1)
    with pytest.raises(AssertionError, match="4 of 5"):
        usually(lambda seed: [2, 2, 2, 1, 2][seed - FIRST], 1)


@pytest.mark.parametrize(("share", "seeds"), [(0.1, 1), (0.1, 2), (0.25, 4), (0.0004, 100)])
def test_usually_is_as_strict_as_its_rate_of_false_alarms_allows(share, seeds):
    def alarms(bad):
        runs = seeds + bad - 1
        terms = (math.comb(runs, k) * share**k * (1 - share) ** (runs - k) for k in range(bad))
        return round(1 - sum(terms), 12)

    bad = too_many(share, seeds)
    assert alarms(bad) <= FALSE_ALARMS < alarms(bad - 1)
