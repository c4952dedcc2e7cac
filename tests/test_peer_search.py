"""The search that tunes the benchmarks' peers."""

import json
from math import inf, log2

import peer_search
import pytest
from peer_search import search, tuned

GRID = {"x": (1, 2, 4), "y": (1, 2, 4)}


def of(regret):
    return lambda settings: [[regret(*setting) for setting in settings]]


@pytest.mark.parametrize("reach", [1, 2])
def test_it_extends_an_axis_at_either_edge(reach):
    regrets = of(lambda x, y: 1 + log2(x / 32) ** 2 + log2(y / 0.25) ** 2)
    assert search(regrets, GRID, reach=reach) == ((32, 0.25), (4, 1))


def test_it_follows_a_diagonal_valley():
    regrets = of(lambda x, y: 1 + 100 * log2(x / y) ** 2 + log2(x / 16) ** 2)
    assert search(regrets, GRID, start={"x": (1,), "y": (1,)})[0] == (16, 16)


def test_it_stops_at_natural_ends_and_near_limits():
    assert search(of(lambda x, y: 1 + x + 1 / y), {"x": (0, 1, 2), "y": (1, 2, inf)})[0] == (0, inf)
    assert search(of(lambda x: 1 + x), {"x": (1, 10)})[0] == (0.001,)


def test_a_rule_that_starts_behind_can_win():
    regrets = of(lambda rule, x: 10 + abs(log2(x / 2)) if rule == "a" else 9 + abs(log2(x / 32)))
    assert search(regrets, {"rule": ("a", "b"), "x": (1, 2, 4)})[0] == ("b", 32)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr(peer_search, "STORE", tmp_path / "peers.json")
    peer_search.STORE.write_text("{}")
    return peer_search.STORE


def test_a_hedge_keeps_the_start_if_that_scores_better(store):
    regrets, grid = of(lambda x: 1 + log2(x / 8) ** 2), {"x": (1, 2)}
    assert tuned("plain", list, regrets, grid) == ([8], "x 8.0")
    assert tuned("hedged", list, regrets, grid, hedge=True) == ([2], "x 2")


def test_what_is_stored_is_found_again_only_on_request(store, monkeypatch):
    regrets, grid = of(lambda x: 1 + 1 / x), {"x": (1, 2, inf)}
    for arguments, score, expected in [([], 1, 1), ([], 2, 1), (["retune"], 3, 3)]:
        monkeypatch.setattr("sys.argv", ["script", *arguments])
        assert tuned("peer", lambda _, s=score: [s], regrets, grid) == ([expected], "x inf")
    assert json.loads(store.read_text()) == {"peer": {"setting": {"x": "inf"}, "regrets": [3]}}
