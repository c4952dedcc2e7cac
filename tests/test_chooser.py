"""Chooser's interface. Nothing here depends on which options it prefers."""

import collections
import copy
import enum
import io
import itertools
import json
import math
from decimal import Decimal
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import chisquare
from visits import assert_sound_chooser, beliefs, in_service, log_of, serve, visits

import driftwise as dw

# Unlike a StrEnum's, the `str` of a member is not its value.
Word = enum.Enum("Word", {word.upper(): word for word in ("de", "fr", "red", "green")}, type=str)


def choices(questions):
    """The records of a chooser that learns as it goes, without their ids."""
    chooser, records = dw.Chooser(seed=0), []
    for round_, (options, context) in enumerate(questions):
        ticket = chooser.ask(options, context)
        chooser.tell(ticket, (ticket.index == round_ % 2) + round_ % 7 / 8)
        records.append(ticket.record() | {"id": None})
    assert len({record["probability"] for record in records}) > 1
    return json.dumps(records)


def each_value(convert):
    return lambda row: {key: convert(value) for key, value in row.items()}


def missing_as(missing):
    return each_value(lambda value: missing if value is None else value)


PEOPLE = [
    {"country": ["de", "fr"][n % 2], "age": 20 + n % 9, "spent": n / 4 if n % 5 else None}
    | {"member": n % 3 == 0}
    for n in range(30)
]
CONTEXTS = {
    "Series": pd.Series,
    "DataFrame": lambda row: pd.DataFrame([row]),
    "nullable": lambda row: pd.DataFrame([row]).astype({"age": "Int64", "spent": "Float64"}),
    "itertuples": lambda row: next(pd.DataFrame([row], index=[row["age"]]).itertuples()),
    "polars": lambda row: pl.DataFrame([row]),
    "namedtuple": lambda row: collections.namedtuple("Row", row)(**row),
    "mapping": MappingProxyType,
    "NumPy scalars": each_value(lambda value: np.array([value])[0]),
    "enums": each_value(lambda value: Word(value) if isinstance(value, str) else value),
    "decimals": each_value(lambda value: Decimal(value) if isinstance(value, float) else value),
    "NaN": missing_as(math.nan),
    "float32 NaN": missing_as(np.float32("nan")),
    "NA": missing_as(pd.NA),
    "NaT": missing_as(pd.NaT),
}


@pytest.mark.parametrize("form", CONTEXTS)
def test_every_form_of_named_features_is_as_a_dict(form):
    def questions(convert):
        for person, other in itertools.pairwise(PEOPLE):
            yield {"red": convert(other), "green": None}, convert(person)

    assert choices(questions(CONTEXTS[form])) == choices(questions(dict))


@pytest.mark.parametrize(
    "convert",
    [
        *(list, tuple, np.array, pd.Series, pl.Series, np.ma.masked_invalid),
        lambda row: np.array(row, dtype=np.float32),
        lambda row: np.array(row, dtype=">f8"),
        lambda row: np.repeat(row, 2)[::2],
    ],
)
def test_every_form_of_array_is_as_a_dict_of_positions(convert):
    rows = [[n % 2 * 1.0, n / 4, 1.0 if n % 5 else math.nan] for n in range(30)]
    expected = choices((["red", "green"], dict(enumerate(row))) for row in rows)
    assert choices((["red", "green"], convert(row)) for row in rows) == expected


@pytest.mark.parametrize("names", [["green", "red"], [10, 3]])
@pytest.mark.parametrize(
    "convert",
    [
        *(tuple, iter, set, dict.fromkeys, collections.deque, np.array),
        *(pd.Series, pd.Index, pd.Categorical, pd.array, pl.Series),
        lambda names: [Word(name) if isinstance(name, str) else np.int8(name) for name in names],
        lambda names: {np.array(names)[0], names[1]},
        lambda names: pd.DataFrame(index=names),
    ],
)
def test_every_form_of_names_is_as_a_list(names, convert):
    expected = choices((names, person) for person in PEOPLE)
    assert choices((convert(names), person) for person in PEOPLE) == expected


@pytest.mark.parametrize(
    ("names", "convert"),
    [
        (["a", 5], lambda options: pd.DataFrame(options.values(), index=list(options))),
        ([0, 1], lambda options: pl.DataFrame(list(options.values()))),
        (["a", 5], lambda options: list(options.items())),
        (["a", 5], dict.items),
        (["a", 5], MappingProxyType),
    ],
)
def test_every_form_of_options_with_features_is_as_a_dict(names, convert):
    offers = [dict(zip(names, pair, strict=True)) for pair in itertools.pairwise(PEOPLE)]
    expected = choices((options, None) for options in offers)
    assert choices((convert(options), None) for options in offers) == expected


@pytest.mark.parametrize("convert", [np.asarray, lambda rows: collections.deque(enumerate(rows))])
def test_the_rows_of_a_matrix_are_options_named_by_position(convert):
    offers = np.random.default_rng(0).random((30, 3, 2))
    expected = choices((dict(enumerate(rows.tolist())), None) for rows in offers)
    assert choices((convert(rows), None) for rows in offers) == expected


@pytest.mark.parametrize(
    "options",
    ["ab", bytearray(b"ab"), np.array(["2024"], "M8[ns]"), np.ma.array([1, 2], mask=[0, 1]), [1.5]],
)
def test_what_is_no_list_of_names_is_not_taken_for_one(options):
    with pytest.raises(TypeError, match="name"):
        dw.Chooser().ask(options)


def test_a_key_that_first_comes_late_is_learned():
    chooser = dw.Chooser(maximize=True, seed=0)
    serve(chooser, visits(100))
    for n in range(600):
        context = {"device": ["phone", "desk"][n % 2]}
        ticket = chooser.ask(["small", "large"], context)
        chooser.tell(ticket, ticket.index == n % 2)
    assert chooser.probabilities(["small", "large"], {"device": "phone"})["small"] > 0.6
    assert chooser.probabilities(["small", "large"], {"device": "desk"})["large"] > 0.6


def as_csv(log):
    cells = [
        record | {key: json.dumps(record[key]) for key in ("options", "context")} for record in log
    ]
    return io.StringIO(pd.DataFrame(cells).to_csv(index=False))


STORES = {
    "JSON": lambda log: json.loads(json.dumps(log, allow_nan=False)),
    "DataFrame": pd.DataFrame,
    "CSV": lambda log: pd.read_csv(as_csv(log)),
    "polars CSV": lambda log: pl.read_csv(as_csv(log)),
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("names", [["red", "green"], [7, -(2**62) - 1], ["007", "12"], ["red", 7]])
def test_a_record_survives_being_stored(store, names):
    chooser, log = dw.Chooser(explore=0.5, seed=0), []
    for n, person in enumerate(PEOPLE):
        options = dict(zip(names, [person, [0.1 * n, "ü"]], strict=True)) if n % 2 else names
        ticket = chooser.ask(options, [person, None, [n / 3, None], {5: 'a,"b"\n'}][n % 4])
        chooser.tell(ticket, outcome := n / 7)
        log.append(ticket.record() | {"outcome": outcome})
    stored = STORES[store](log)
    assert list(dw._plain.records("log", stored)) == log
    student = dw.Chooser()
    student.observe(stored)
    assert student._estimate(names, PEOPLE[1]) == chooser._estimate(names, PEOPLE[1])


def test_polars_adds_no_options_to_a_record():
    log = [
        {"options": {name: {"price": 1.0}}, "action": name, "outcome": 1.0} for name in ("a", "b")
    ]
    assert list(dw._plain.records("log", pl.DataFrame(log))) == log


def test_a_record_is_the_callers_own():
    options, context = {"red": {"price": 1.0}, "green": [2.0]}, {"age": 30}
    chooser = dw.Chooser(seed=0)
    ticket = chooser.ask(options, context)
    expected = {"id": ticket.id, "action": ticket.action, "probability": 0.5}
    expected |= copy.deepcopy({"options": options, "context": context})
    for each in {"options": options, "context": context}, ticket.record():
        each["options"]["red"]["price"] = each["options"]["green"][0] = each["context"]["age"] = 9
    assert chooser.ask(options, context).record()["options"] == options
    assert ticket.record() == chooser.tickets[0].record() == expected


@pytest.mark.parametrize("explore", [0.0, 0.3])
def test_choices_are_as_frequent_as_their_probabilities(explore):
    chooser, draws = dw.Chooser(explore=explore, seed=0), 20_000
    for options, context, outcomes in visits(1000):
        chances = chooser.probabilities(options, context)
        # Wait for a choice in which several options are likely, and not equally so.
        likely = [chance for chance in chances.values() if chance > 0.1]
        if max(likely) > 1.5 * min(likely):
            break
        ticket = chooser.ask(options, context)
        chooser.tell(ticket, outcomes[ticket.action])
    counts = collections.Counter()
    for _ in range(draws):
        chooser.cancel(ticket := chooser.ask(options, context))
        assert ticket.probability == chances[ticket.action]
        counts[ticket.action] += 1
    found = np.array([counts[name] for name in options])
    expected = draws * np.array(list(chances.values()))
    # The test needs several draws in each cell, so the rarest options share one.
    order = expected.argsort()
    cells = [0, *range(1 + np.argmax(expected[order].cumsum() > 10), len(options))]
    found, expected = (np.add.reduceat(each[order], cells) for each in (found, expected))
    assert chisquare(found, expected).pvalue > 1e-4


@pytest.mark.parametrize("explore", [0.0, 0.05, 1.0])
@pytest.mark.parametrize("count", [1, 2, 9, 1000])
def test_probabilities_sum_to_one_and_respect_explore(explore, count):
    chooser = dw.Chooser(explore=explore, seed=0)
    for _ in range(4):
        chances = chooser.probabilities(range(count))
        assert list(chances) == list(range(count))
        assert sum(chances.values()) == pytest.approx(1, abs=1e-12)
        assert min(chances.values()) >= explore / count * (1 - 1e-12)
        chooser.observe({"action": n % count, "outcome": n % count + n % 3 / 9} for n in range(300))


def test_probabilities_are_those_of_the_next_ask_and_change_nothing():
    chooser, rng = in_service(dw.Chooser(seed=0)), np.random.default_rng(0)
    for options, context, _ in visits(200):
        before = chooser._encode()
        chooser.probabilities({"new": {"size": 1}}, {"new": "value"})
        chances = chooser.probabilities(options, context)
        assert chooser._encode() == before
        ticket = chooser.ask(options, context)
        assert ticket.probability == chances[ticket.action]
        chooser.tell(rng.choice([each.id for each in chooser.tickets]), rng.random())


@pytest.fixture
def waiting():
    """Two copies of a chooser, and the ten tickets that are open in both."""
    chooser = dw.Chooser(seed=0)
    tickets = serve(chooser, visits(60), delay=10)[-10:]
    return chooser, copy.deepcopy(chooser), tickets


def test_telling_many_is_as_telling_each(waiting):
    chooser, twin, tickets = waiting
    outcomes, before = np.linspace(0, 2, 10), chooser._encode()
    for refused in (tickets, [*outcomes[1:], math.nan]), ([*tickets, tickets[0]], 1.0):
        with pytest.raises(ValueError, match=r"finite|ticket"):
            chooser.tell(*refused)
    assert chooser._encode() == before
    chooser.tell(pd.Series([ticket.id for ticket in tickets]), pd.Series(outcomes))
    for ticket, outcome in zip(tickets, outcomes, strict=True):
        twin.tell(ticket, outcome)
    assert (chooser.tickets, beliefs(chooser)) == ([], beliefs(twin))


def test_expire_tells_all_but_the_newest(waiting):
    chooser, twin, tickets = waiting
    before = beliefs(chooser)
    assert chooser.expire(3, 0.25) == 7
    twin.tell(tickets[:7], 0.25)
    assert chooser.tickets == tickets[7:]
    assert before != beliefs(chooser) == beliefs(twin)


@pytest.mark.parametrize(("ending", "rounds"), [("cancel", 50), ("forfeit", 60), ("expire", 60)])
def test_a_ticket_without_an_outcome_teaches_nothing(waiting, ending, rounds):
    chooser, twin, tickets = waiting
    for argument in [0] if ending == "expire" else tickets:
        getattr(chooser, ending)(argument)
    assert (chooser.tickets, chooser.rounds) == ([], rounds)
    # While they were open, they counted as exploration under way.
    np.testing.assert_array_equal(np.array(beliefs(chooser))[:, 1:], np.array(beliefs(twin))[:, 1:])
    twin.expire(0)
    assert beliefs(chooser) == beliefs(twin)
    with pytest.raises(ValueError, match="ticket"):
        chooser.tell(tickets[0], 1.0)


@pytest.mark.parametrize("convert", [list, iter, pd.DataFrame])
@pytest.mark.parametrize(
    "fault",
    [
        *({"outcome": outcome} for outcome in (None, math.nan, 1e101, "1")),
        *({"action": action} for action in (None, "absent", 1.5)),
        *({"options": options} for options in ([], ["red", "red"], "[red")),
        *({"context": context} for context in ({"age": math.inf}, {"age": [1]}, "{")),
    ],
    ids=str,
)
def test_a_refused_log_names_the_record_and_teaches_nothing(convert, fault):
    chooser, log = dw.Chooser(seed=0), log_of(20)
    before = chooser._encode()
    log[13] |= fault
    with pytest.raises((ValueError, TypeError), match="record 13 of the log"):
        chooser.observe(convert(log))
    assert chooser._encode() == before


def test_a_flattened_log_is_refused_rather_than_learned_without_its_contexts():
    with pytest.raises(ValueError, match=r"context\.age"):
        dw.Chooser().observe(
            pd.json_normalize([{"action": 1, "outcome": 1, "context": {"age": 3}}])
        )


class Endless:
    def items(self):
        return enumerate(itertools.count())


@pytest.mark.parametrize(
    ("options", "context"),
    [
        (range(100_001), None),
        (range(10**18), None),
        (itertools.count(), None),
        (np.broadcast_to(0.0, (10**12, 1)), None),
        (np.broadcast_to(0, 10**12), None),
        (pd.DataFrame(index=range(10**12)), None),
        (["red"], Endless()),
        (["red"], np.broadcast_to(0.0, 10**12)),
        (["red"], np.broadcast_to(0, 10**12)),
        ({"red": Endless()}, None),
    ],
)
def test_too_many_are_refused_without_being_read_to_the_end(options, context):
    with pytest.raises(ValueError, match="at most 100000"):
        dw.Chooser().ask(options, context)


def test_the_most_options_allowed_can_be_offered():
    assert dw.Chooser().ask(range(100_000)).probability == pytest.approx(1e-5)


@pytest.mark.parametrize(
    "record",
    [lambda n: {"action": n}, lambda n: {"action": "red", "context": {"visitor": str(n)}}],
    ids=["options", "categories"],
)
def test_memory_is_bounded_when_everything_is_new(record):
    chooser, limit, sizes = dw.Chooser(seed=0), 2**17, []
    for batch in range(limit), range(limit, 2 * limit):
        chooser.observe(record(n) | {"outcome": n % 3} for n in batch)
        sizes.append(len(chooser._encode()))
    assert sizes[1] < 1.1 * sizes[0]
    assert_sound_chooser(chooser)


def test_a_key_given_as_a_number_and_as_text_is_refused():
    for options, context in [(["a"], {1: 0.5, "1": 2}), ({"a": {"-7": "x", -7: "y"}}, None)]:
        with pytest.raises(ValueError, match="the same feature"):
            dw.Chooser().ask(options, context)
    ticket = dw.Chooser().ask({"a": {1: 0.5, "2": 2}, "b": {"1": 3, 2: 0}}, {1: 0.5, "01": 2})
    assert ticket.record()["context"] == {"1": 0.5, "01": 2}


def test_it_has_only_the_methods_that_it_can_serve():
    chooser = dw.Chooser()
    assert isinstance(chooser, dw.Learner)
    assert not any(hasattr(chooser, name) for name in ("act", "update", "mean"))
    with pytest.raises(ValueError, match="ticket"):
        chooser.forfeit()


@pytest.mark.parametrize("context", [None, {"country": "de"}, {"age": 1e9}])
def test_no_option_is_ever_given_up(context):
    chooser, rng = dw.Chooser(seed=0), np.random.default_rng(0)
    for _ in range(5000):
        ticket = chooser.ask(range(4), {"country": "de", "age": rng.random()})
        chooser.tell(ticket, 1e6 * ticket.action + rng.normal())
    assert min(chooser.probabilities(range(4), context).values()) > 0


def test_open_tickets_count_as_exploration_under_way():
    chooser, rng = dw.Chooser(seed=0), np.random.default_rng(0)
    for _ in range(3000):
        ticket = chooser.ask([0, 1, 2])
        chooser.tell(ticket, ticket.action + rng.normal(0, 0.3))
    first = chooser.probabilities([1, "new"])["new"]
    batch = [chooser.ask([1, "new"]).action for _ in range(1000)]
    assert 0 < batch.count("new") < 0.7 * 1000 * first


def test_looks_at_a_batch_with_gaps_show_the_next_choice_and_change_nothing():
    chooser = dw.Chooser(seed=0)
    lost, *rest = [chooser.ask([0, 1]) for _ in range(60)]
    twin = copy.deepcopy(chooser)
    for each in chooser, twin:
        each.tell(rest, [ticket.action + place % 3 / 10 for place, ticket in enumerate(rest)])
    assert chooser.estimate([0, 1]).mean == pytest.approx({0: 0.1, 1: 1.1}, abs=0.1)
    chances, ticket = chooser.probabilities([0, 1]), copy.deepcopy(chooser).ask([0, 1])
    assert ticket.probability == chances[ticket.action]
    for each in chooser, twin:
        each.tell(lost, 5.0)
    assert chooser._encode() == twin._encode()
    assert chooser.probabilities([0, 1]) == twin.probabilities([0, 1]) != chances
