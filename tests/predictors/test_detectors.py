"""The novelty detectors against SciPy, scikit-learn and steps worked by hand."""

import math

import numpy as np
import pytest
from gymnasium import spaces
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from toys import task, transition

from deepcurio.predictors.gwr import GrowWhenRequired
from deepcurio.predictors.moments import Gaussian, IncrementalPCA
from deepcurio.seeding import initialising

pytestmark = pytest.mark.usefixtures("float64")
DATA = np.random.default_rng(0).normal(size=(600, 5)) @ np.random.default_rng(1).normal(size=(5, 5)) + 3


def build(kind, size, **options):
    with initialising(0, "test"):
        return kind(kind.Options(**options), task(spaces.Box(-np.inf, np.inf, (size,))))


def seeing(points):
    return transition(len(points), obs=np.array(points, float), next_obs=np.array(points, float))


def show(detector, points, copies=1):
    for at in range(0, len(points), copies):
        detector.absorb(seeing(points[at : at + copies]))
    return detector


def novelty(detector, points):
    return detector(seeing(points))["novelty"].numpy()


@pytest.mark.parametrize("copies", [1, 7])
def test_gaussian_novelty_is_scipys_mahalanobis_distance(copies):
    seen, asked = DATA[:500], DATA[500:]
    precision = np.linalg.inv(np.cov(seen.T, ddof=0) + 0.01 * np.eye(5))
    expected = cdist(asked, seen.mean(0)[None], "mahalanobis", VI=precision)[:, 0]
    np.testing.assert_allclose(novelty(show(build(Gaussian, 5), seen, copies), asked), expected, rtol=1e-9)


def test_a_horizon_forgets():
    # 0 and 4 give mean 2 and variance 4. Then 8 weighs a half: mean 5, variance 2 + 9.
    detector = show(build(Gaussian, 1, horizon=2, ridge=5), [[0], [4], [8]])
    assert novelty(detector, [[13]]) == pytest.approx(8 / 4)


def test_pca_novelty_is_scikit_learns_residual():
    seen, asked = DATA[:500], DATA[500:]
    pca = PCA(2).fit(seen)
    expected = np.linalg.norm(asked - pca.inverse_transform(pca.transform(asked)), axis=1)
    detector = show(build(IncrementalPCA, 5, rank=2), seen)
    np.testing.assert_allclose(novelty(detector, asked), expected, atol=0.01)


def test_gwr_moves_its_winner_until_it_has_habituated_and_then_grows_midway():
    network = show(build(GrowWhenRequired, 1, habituation_threshold=0.8), [[0], [10], [4]])
    # The first node won as the second was founded. Its h is then below 0.8, so 4 adds a node at 2.
    once = 1 / 21 + 20 / 21 * math.exp(-1.05 / 3.33)
    assert network.nodes[:3, 0].tolist() == pytest.approx([0, 10, 2])
    assert (network.edges[:3, :3] > 0).int().tolist() == [[0, 0, 1], [0, 0, 1], [1, 1, 0]]

    show(network, [[3]])  # The new node wins with h = 1, so all three move.
    twice, neighbour = 1 / 21 + 20 / 21 * math.exp(-2.1 / 3.33), 1 / 21 + 20 / 21 * math.exp(-1.05 / 14.3)
    moved = [0.01 * twice * 3, 10 - 0.01 * neighbour * 7, 2.1]
    assert network.nodes[:3, 0].tolist() == pytest.approx(moved)
    assert network.h[2].item() == pytest.approx(once)
    signals = network(seeing([[4.1]]))
    assert (signals["unit"].item(), signals["activity"].item()) == (2, pytest.approx(math.exp(-2 / 10)))


def test_gwr_cuts_old_edges_and_the_nodes_that_they_leave_alone():
    network = show(build(GrowWhenRequired, 1, habituation_threshold=0.8, max_age=3), [[0], [10], [4]])
    assert (show(network, [[2]] * 3).idle > 0).sum() == 3
    assert (show(network, [[2]]).idle > 0)[:3].tolist() == [True, False, True]


@pytest.mark.parametrize("copies", [1, 4])
def test_a_full_gwr_gives_its_idlest_nodes_to_what_is_new(copies):
    network = build(GrowWhenRequired, 5, capacity=6, activity_threshold=1, winner_rate=0, neighbour_rate=0)
    assert (show(network, DATA[:200], copies).idle > 0).sum() >= 5
    assert novelty(network, DATA[:50] + 30).mean() > 50
    assert novelty(show(network, DATA[200:] + 30, copies), DATA[:50] + 30).mean() < 6


@pytest.mark.parametrize("kind", [Gaussian, IncrementalPCA, GrowWhenRequired])
def test_unseen_digits_are_novel_until_they_have_been_seen(kind):
    images, digits = load_digits(return_X_y=True)
    images, held_out = images / 16, np.arange(len(images)) % 2 == 0
    detector = show(build(kind, 64), images[~held_out & (digits < 5)], 2)
    assert roc_auc_score(digits[held_out] >= 5, novelty(detector, images[held_out])) > 0.9
    show(detector, np.concatenate([images[~held_out & (digits >= 5)], images[~held_out]]), 4)
    assert roc_auc_score(digits[held_out] >= 5, novelty(detector, images[held_out])) < 0.65
