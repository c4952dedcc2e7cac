import contextlib
import copy
import json
import os
import pickle
import resource
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from catalogue import CHOOSERS, LEARNERS
from helpers import axis_losses, run_python, sealed, step
from visits import assert_sound_chooser, carry_on, in_service, log_of, serve, visits

import driftwise as dw

FIXTURES = Path(__file__).parent / "checkpoints"
CLONES = [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))]


def losses_for(learner, count=700):
    return axis_losses(0, count, learner.dim) * (learner.lipschitz or 1)


def played(name, rounds):
    learner = LEARNERS[name]()
    dw.simulate(learner, losses_for(learner), rounds=rounds)
    return learner


def test_a_run_cut_anywhere_resumes_in_a_new_process(tmp_path):
    expected = {}
    for name in LEARNERS:
        uncut = played(name, 700)
        np.save(tmp_path / f"{name}.npy", losses_for(uncut))
        for cut in (0, 1, 16, 255, 256, 613):
            learner = played(name, cut)
            if cut % 2:
                learner.act()
            learner.save(tmp_path / f"{name}.{cut}.dw")
            expected[f"{name}.{cut}"] = [np.array(uncut.act()).tobytes().hex(), repr(uncut)]
    code = """
import json, pathlib, sys, numpy as np, driftwise as dw
found = {}
for path in pathlib.Path(sys.argv[1]).glob("*.dw"):
    learner = dw.load(path)
    dw.simulate(learner, np.load(path.with_suffix("").with_suffix(".npy")), start=learner.rounds)
    found[path.stem] = [np.array(learner.act()).tobytes().hex(), repr(learner)]
print(json.dumps(found))
"""
    assert json.loads(run_python(code, tmp_path)) == expected


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_at_every_round_plays_as_the_original(name, clone):
    original, relay = LEARNERS[name](), LEARNERS[name]()
    for row in losses_for(original, 80):
        relay = clone(relay)
        np.testing.assert_array_equal(step(relay, [row]), step(original, [row]))


def test_a_chooser_resumes_in_a_new_process_with_its_tickets(tmp_path):
    expected = {}
    for name, make in CHOOSERS.items():
        for cut in (0, 3, 40, 400):
            chooser = in_service(make(), cut)
            chooser.save(tmp_path / f"{name}.{cut}.dw")
            expected[f"{name}.{cut}"] = carry_on(chooser)
    code = """
import json, pathlib, sys, driftwise as dw, visits
paths = pathlib.Path(sys.argv[1]).glob("*.dw")
print(json.dumps({path.stem: visits.carry_on(dw.load(path)) for path in paths}))
"""
    path = os.pathsep.join([str(FIXTURES.parent), *sys.path])
    assert json.loads(run_python(code, tmp_path, PYTHONPATH=path)) == expected


@pytest.mark.parametrize("clone", CLONES)
def test_a_chooser_copied_at_every_round_chooses_as_the_original(clone):
    original, relay = CHOOSERS["chooser"](), CHOOSERS["chooser"]()
    rng = np.random.default_rng(0)
    for options, context, outcomes in visits(200):
        relay = clone(relay)
        ours, theirs = original.ask(options, context), relay.ask(options, context)
        assert (ours.action, ours.probability) == (theirs.action, theirs.probability)
        if len(original.tickets) > 5:
            # Some are absurd, and are held until others like them come.
            place, outcome = rng.integers(6), outcomes[ours.action] * rng.choice([1] * 30 + [1e9])
            for chooser in original, relay:
                chooser.tell(chooser.tickets[place], outcome)


@pytest.mark.parametrize("clone", CLONES)
def test_a_choosers_tickets_survive_a_copy(clone):
    def described(tickets):
        return [
            (each, each.action, each.index, each.probability, each.record()) for each in tickets
        ]

    chooser = CHOOSERS["chooser"]()
    chooser.observe(log_of(50))
    tickets = [chooser.ask(options, context) for options, context, _ in visits(20)]
    assert described(clone(chooser).tickets) == described(clone(tickets)) == described(tickets)
    clone(chooser).tell(clone(tickets), 1.0)


def test_a_seed_gives_a_loaded_chooser_other_draws_from_the_same_beliefs(tmp_path):
    in_service(dw.Chooser(explore=0.9, seed=0)).save(path := tmp_path / "chooser.dw")
    replicas = [dw.load(path, seed=seed) for seed in (1, 1, 2, None)]
    assert len({str(each.probabilities(["red", "green"])) for each in replicas}) == 1
    draws = [tuple(each.ask(range(9)).action for _ in range(30)) for each in replicas]
    assert draws[0] == draws[1]
    assert len(set(draws)) == 3


def test_a_copy_of_a_snapshot_can_play():
    pool = played("bandit", 50)
    pool.act()
    for member in pool.learners:
        dw.check_learner(member)


NESTED = b"\x81\xa6Recipe\x81\xa8assembly"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda good: b"", "truncated"),
        (lambda good: good[:20], "truncated"),
        (lambda good: good[:-1], "truncated"),
        (lambda good: good + b"\n", "altered"),
        (lambda good: good[:99] + bytes([good[99] ^ 1]) + good[100:], "altered"),
        (lambda good: sealed(good[24:], version=4), "version 4, newer"),
        (lambda good: pickle.dumps(print), "not a driftwise checkpoint"),
        (lambda good: sealed(b"\x81\xa7learner" + NESTED * 100_000, 1), "no valid learner: depth"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(tmp_path, damage, message):
    path = tmp_path / "learner.dw"
    played("bandit", 10).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"learner.dw: .*{message}"):
        dw.load(path)


def fuzzed_learners(checkpoint, folder, attempts=300):
    """Those that load. A panic is no ValueError, and a hang would end the test run."""
    body, rng, refused = checkpoint[24:], np.random.default_rng(0), 0
    version = int.from_bytes(checkpoint[8:12], "little")
    # Zero, an empty list, nil, the largest integer, a list of four billion, and NaN.
    nasty = [b"\x00", b"\x90", b"\xc0", b"\xcf" + b"\xff" * 8, b"\xdd" + b"\xff" * 4]
    nasty.append(b"\xcb" + struct.pack(">d", np.nan))
    for attempt in range(attempts):
        path = folder / f"{attempt}.dw"
        at = rng.integers(len(body))
        new = nasty[rng.integers(len(nasty))] if rng.random() < 0.3 else rng.bytes(1)
        path.write_bytes(sealed(body[:at] + new + body[at + rng.choice([1, 1, 1, 9]) :], version))
        try:
            fuzzed = dw.load(path)
        except ValueError:
            refused += 1
            continue
        finally:
            path.unlink()
        yield fuzzed
    assert 0 < refused < attempts


@pytest.mark.parametrize(
    "name",
    [*LEARNERS]
    + [str(path.relative_to(FIXTURES)) for path in sorted(FIXTURES.glob("v1/*.dw"))]
    + [f"v2/switched/{name}.dw" for name in ("tracker", "tracker-wide", "tuner")],
)
def test_fuzzed_bytes_with_a_good_checksum_never_panic(tmp_path, name):
    if name in LEARNERS:
        (learner := played(name, 30)).act()
    good = learner._encode() if name in LEARNERS else (FIXTURES / name).read_bytes()
    for fuzzed in fuzzed_learners(good, tmp_path):
        with contextlib.suppress(ValueError):
            fuzzed.mean()
            if isinstance(fuzzed, dw.Tuner):
                assert np.isfinite([fuzzed.act(), fuzzed.estimate().best]).all()
            dw.simulate(fuzzed, losses_for(fuzzed, 40))


@pytest.mark.parametrize("rounds", [0, 40, None])
def test_a_fuzzed_chooser_never_panics_or_gives_nan(tmp_path, rounds):
    released = (FIXTURES / "v2" / "switched" / "chooser-context.dw").read_bytes()
    good = released if rounds is None else in_service(CHOOSERS["chooser"](), rounds)._encode()
    for fuzzed in fuzzed_learners(good, tmp_path, attempts=500):
        assert_sound_chooser(fuzzed)
        with contextlib.suppress(ValueError):
            fuzzed.expire(0, 1.0)
            serve(fuzzed, visits(12))
        assert_sound_chooser(fuzzed)


def test_saving_replaces_the_file_in_one_step(tmp_path):
    path, link = tmp_path / "learner.dw", tmp_path / "latest.dw"
    played("kt", 1).save(path)
    link.symlink_to(path)
    with path.open("rb") as reader:
        before = path.read_bytes()
        played("kt", 2).save(link)
        assert reader.read() == before
    assert dw.load(path).rounds == 2
    assert sorted(tmp_path.iterdir()) == [link, path]
    with pytest.raises(FileNotFoundError, match="nowhere"):
        dw.KT().save(tmp_path / "nowhere" / "learner.dw")


def test_the_deepest_assembly_allowed_can_be_loaded():
    learner = dw.ParameterFreeBandit(9, 10, seed=0)
    for _ in range(13):
        learner = dw.UniformSampling([learner])
    np.testing.assert_array_equal(copy.deepcopy(learner).act(), learner.act())
    learner.forfeit()
    with pytest.raises(ValueError, match="nested"):
        dw.UniformSampling([learner])


def test_saving_to_a_pipe_writes_into_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        dw.KT(budget=3.0).save(pipe)
        assert dw.load(reader).budget == 3.0
    assert pipe.is_fifo()


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path):
    dw.KT().save(path := tmp_path / "learner.dw")
    path.chmod(0o640)
    (tmp_path / "folder").mkdir()
    with pytest.raises(IsADirectoryError):
        dw.KT().save(tmp_path / "folder")
    # Here it is the last step that fails.
    with pytest.raises(IsADirectoryError):
        dw._core.replace_file(str(tmp_path / "folder"), b"")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            dw.Tracker(4).save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert sorted(os.listdir(tmp_path)) == ["folder", "learner.dw"]
    assert isinstance(dw.load(path), dw.KT)
    dw.ONS().save(path)
    assert path.stat().st_mode & 0o777 == 0o640
