"""Tracker in more dimensions than it keeps whole covariances for."""

import copy

import numpy as np
import pytest
from helpers import step, unit_rows
from late import Late
from seeds import batch, usually

import driftwise as dw

DIM = 48
BOX = {"bounds": (-1, 1)}


def share_of_best(learner, vector):
    return learner.mean() @ vector / -np.linalg.norm(vector, 2 if learner.radius else 1)


def gap_to_least_squares(estimate, rows, losses):
    rows = np.c_[rows, np.ones(len(rows))]
    fitted = rows @ np.linalg.lstsq(rows, losses)[0]
    return np.sqrt(np.mean((rows @ [*estimate.mean, estimate.offset] - fitted) ** 2))


FEEDBACK = {
    "plain": lambda rng, mean, round_: mean + 0.1 * rng.normal(),
    "exact": lambda rng, mean, round_: mean,
    "baseline": lambda rng, mean, round_: mean + 0.1 * rng.normal() + 50 + np.sin(round_ / 900),
    "skewed": lambda rng, mean, round_: mean + 0.1 * rng.lognormal(),
    "clicks": lambda rng, mean, round_: -float(rng.random() < 0.3 - 0.29 * mean),
}


@pytest.mark.parametrize("kind", FEEDBACK)
@pytest.mark.parametrize("options", [{}, BOX], ids=["ball", "box"])
def test_it_follows_a_switch_with_losses_that_are_late_for_being_large(options, kind):
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(DIM, seed=seed, **options)
        rounds, late = 40_000 if kind == "clicks" else 5000, Late(learner.tell)
        usual, shares = 0, []
        for vector in unit_rows(rng, 2, DIM):
            vector /= np.abs(vector).sum() if options else 1
            for round_ in range(late.round, late.round + rounds):
                ticket = learner.ask()
                loss = FEEDBACK[kind](rng, ticket.action @ vector, round_)
                late(ticket, loss, round_ + (-round_ % 8 if loss > usual else 0))
                usual += (loss - usual) / 20
            shares.append(share_of_best(learner, vector))
        return 1 - min(shares)

    # At random it would be 1, give or take 0.14. Clicks are too noisy to show much less.
    usually(figure, 0.6 if kind == "clicks" else 0.25)


@pytest.mark.parametrize("vector", [np.eye(64)[5], np.ones(64) / 8], ids=["sparse", "constant"])
def test_no_loss_vector_is_harder_to_find_than_a_random_one(vector):
    def regret(vector, seed):
        losses = 0.5 * vector + 0.5 * unit_rows(np.random.default_rng(seed), 4000, 64)
        return sum(dw.simulate(dw.Tracker(64, seed=each), losses).regret for each in batch(seed, 4))

    def figure(seed):
        random = unit_rows(np.random.default_rng([seed, 1]), 1, 64)[0]
        return regret(vector, seed) / regret(random, seed)

    usually(figure, 1.3)


def test_a_correlated_log_is_fitted_as_least_squares_fits_it():
    def gap(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(DIM, seed=0)
        rows = rng.normal(size=(3000, DIM)).cumsum(axis=1) / np.sqrt(np.arange(1, DIM + 1))
        losses = rows @ rng.normal(size=DIM) + rng.normal(size=3000)
        learner.observe(rows, losses)
        return gap_to_least_squares(learner.estimate(), rows, losses)

    usually(lambda seed: np.median([gap(each) for each in batch(seed, 7)]), 0.15, seeds=1)


def test_the_form_follows_the_rounds_and_keeps_what_was_learned():
    rng, learner = np.random.default_rng(0), dw.Tracker(200, offset=False, seed=0)
    vector = unit_rows(rng, 1, 200)[0]
    step(learner, vector + rng.normal(0, 0.05, (1500, 200)))
    before, small = learner.estimate(), len(learner._encode())
    learner.observe(np.zeros(200), 0.0)
    assert len(learner._encode()) > small + 10**6
    np.testing.assert_allclose(learner.estimate().covariance, before.covariance, 0.1, 1e-6)
    twin = copy.deepcopy(learner)
    losses = vector + rng.normal(0, 0.05, (600, 200))
    np.testing.assert_array_equal(step(twin, losses), step(learner, losses))
    assert len(learner._encode()) < 1.1 * small
    assert share_of_best(learner, vector) > before.mean @ vector / np.linalg.norm(before.mean)


@pytest.mark.parametrize("dim", [100, 600])
def test_it_finds_the_best_of_many_fixed_options(dim):
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(dim, seed=seed)
        options, means, picks = np.eye(dim)[:60], rng.normal(size=60), []
        for _ in range(1000):
            picks.append(learner.choose(options))
            learner.update(means[picks[-1]] + 0.3 * rng.normal())
        return np.median(means[picks[-300:]]) - means.min()

    usually(figure, 0.2)


def test_deviations_cover_the_truth():
    rng, learner = np.random.default_rng(0), dw.Tracker(1000, offset=False, seed=0)
    vector = unit_rows(rng, 1, 1000)[0]
    dw.simulate(learner, vector + rng.normal(0, 0.05, (5000, 1000)))
    estimate = learner.estimate()
    assert 0.6 < np.std((estimate.mean - vector) / estimate.std) < 1.15
    matrix, rows = np.asarray(estimate.covariance), rng.normal(size=(3, 1000))
    assert np.linalg.eigvalsh(matrix).min() > 0
    np.testing.assert_allclose(estimate.covariance.diagonal(), matrix.diagonal())
    np.testing.assert_allclose(rows @ estimate.covariance @ rows.T, rows @ matrix @ rows.T)
    np.testing.assert_allclose(estimate.covariance @ rows.T, matrix @ rows.T, atol=1e-15)


def test_the_most_dimensions_take_no_matrix():
    learner = dw.Tracker(100_000, seed=0)
    dw.simulate(learner, dw.envs.Switching(100_000, 12, switches=0, seed=0))
    estimate = learner.estimate()
    assert (estimate.std > 0).all()
    assert estimate.mean @ estimate.covariance @ estimate.mean > 0
    with pytest.raises(ValueError, match=r"80\.0 GB"):
        np.asarray(estimate.covariance)


def test_the_noise_is_found_when_the_signal_dwarfs_it():
    def figure(seed):
        rng, learner = np.random.default_rng(seed), dw.Tracker(5, seed=seed)
        rows = rng.normal(size=(1000, 5))
        learner.observe(rows, rows @ rng.normal(0, 1000, 5) + rng.normal(size=1000))
        return abs(learner.estimate().noise - 1)

    usually(figure, 0.3)
