"""The block matcher and the couples' statistics, against plain calculations on every pair."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import det_curve
from workloads import people_vectors

from faceparity import InputError
from faceparity.fairness.couples import CoupleRate, sums_within
from faceparity.fairness.evidence import Threshold
from faceparity.fairness.measures.verification import overall_rates
from faceparity.matching import blocks, crossed
from faceparity.matching.blocks import Compute, Grid, sweep
from faceparity.matching.crossed import match_all
from faceparity.matching.galleries import Gallery
from faceparity.matching.listed import Pairs, count_errors
from faceparity.matching.protocols import choose_enrolment
from faceparity.matching.screening import Screen
from faceparity.matching.vectors import Faces, Metric

PEOPLE = 60


def faces(count, seed, people=PEOPLE):
    """Unsorted, with unequal numbers of images, and some people without any."""
    rng = np.random.default_rng(seed)
    person = np.minimum(rng.exponential(15, count), people - 1).astype(int)
    vectors = np.random.default_rng(0).normal(size=(people, 16))[person] + 0.7 * rng.normal(size=(count, 16))
    return Faces(vectors.astype(np.float32), person, {"pose": rng.integers(3, size=count)})


def every_pair(probes, references, name):
    scores = -cdist(probes.vectors, (references or probes).vectors, name)
    down, across = np.indices(scores.shape).reshape(2, -1) if references else np.triu_indices(len(scores), 1)
    levels = {"pose": probes.columns["pose"][down]}
    return Pairs(probes.person[down], (references or probes).person[across], scores[down, across], PEOPLE, levels)


@pytest.mark.parametrize("name", ["cosine", "euclidean"])
@pytest.mark.parametrize("references", [None, faces(250, 2)], ids=["one-set", "two-sets"])
def test_blocks_count_what_a_list_of_every_pair_does(monkeypatch, name, references):
    monkeypatch.setattr(blocks, "TILE", 64)
    monkeypatch.setattr(crossed, "SAMPLE_SIDE", 150)
    probes, groups = faces(400, 1), np.arange(PEOPLE) % 3
    listed = every_pair(probes, references, name)
    impostors = np.sort(listed.scores[~listed.genuine])
    highest_refused = impostors[-int(0.01 * len(impostors)) - 1]
    expected = count_errors(listed, np.nextafter(highest_refused, 9), Threshold(0)).matches

    found = match_all(probes, references, PEOPLE, Metric(name), 0.01, None)
    assert found.threshold.value == pytest.approx(
        1 + highest_refused if name == "cosine" else -highest_refused, rel=1e-4
    )
    np.testing.assert_array_equal(found.genuine.errors, expected.genuine.errors)
    np.testing.assert_array_equal(found.genuine.trials, expected.genuine.trials)
    np.testing.assert_allclose(sums_within(found.impostors, groups), sums_within(expected.impostors, groups))
    by_pose = [sums_within(part, groups).by_pair for part in found.impostors.by_column["pose"]]
    np.testing.assert_allclose(np.sum(by_pose, axis=0)[:2], sums_within(expected.impostors, groups).by_pair[:2])
    fmr, fnmr, _ = det_curve(listed.genuine, listed.scores)
    assert overall_rates(found).eer == pytest.approx(fmr[np.abs(fmr - fnmr).argmin()], abs=0.004)


def test_a_sample_that_misleads_costs_a_second_sweep_and_no_pair(monkeypatch):
    expected = match_all(faces(400, 1), None, PEOPLE, Metric(), 0.01, None)
    monkeypatch.setattr(blocks, "TILE", 64)
    monkeypatch.setattr(crossed, "sample_impostors", lambda *_: np.linspace(0.99, 0.999, 1000))
    found = match_all(faces(400, 1), None, PEOPLE, Metric(), 0.01, None)
    assert found.threshold.value == pytest.approx(expected.threshold.value)
    np.testing.assert_array_equal(found.impostors.errors, expected.impostors.errors)


def test_equal_vectors_do_not_work_and_a_loose_threshold_meets_the_limit(monkeypatch):
    monkeypatch.setattr(blocks, "MAX_KEPT_PAIRS", 1000)
    same = Faces(np.ones((300, 4), np.float32), np.arange(300) // 5)
    rates = overall_rates(match_all(same, None, PEOPLE, Metric(), 0.001, None))
    assert (rates.fmr, rates.fnmr, rates.eer) == (0, 1, 0.5)
    with pytest.raises(InputError, match="stricter threshold"):
        match_all(same, None, PEOPLE, Metric(), 0.001, 0.5)


def test_the_variance_of_a_whole_table_is_the_u_statistics():
    people, rng = 14, np.random.default_rng(0)
    first, second = np.repeat(np.triu_indices(people, 1), 10, axis=1)
    proneness = rng.gamma(2, 0.2, people)
    wrong = rng.random(len(first)) < proneness[first] * proneness[second]
    matches = count_errors(Pairs(first, second, wrong.astype(float), people, {}), 0.5, Threshold(None)).matches
    rate = CoupleRate.of(sums_within(matches.impostors, np.zeros(people, int)).by_couple, len(first))
    shares = pd.Series(wrong).groupby([first, second]).mean().to_dict()
    # The square of the mean, less an unbiased estimate of the square of its expectation
    products = [shares[a] * shares[b] for a, b in combinations(shares, 2) if not set(a) & set(b)]
    assert rate.variance == pytest.approx(wrong.mean() ** 2 - np.mean(products))


def test_a_search_agrees_with_a_loop_over_probes():
    references, probes = faces(250, 2), faces(600, 1)
    probes = probes.take(np.isin(probes.person, references.person))
    found = Gallery(references, Metric("euclidean")).search(probes, 0.1)
    nearest = pd.DataFrame(cdist(references.vectors, probes.vectors)).groupby(references.person).min()
    ranks = [nearest[probe].rank()[person] for probe, person in enumerate(probes.person)]
    strangers = np.array([nearest[probe].drop(person).min() for probe, person in enumerate(probes.person)])
    own = np.array([nearest[probe][person] for probe, person in enumerate(probes.person)])
    assert found.rank.tolist() == ranks and max(ranks) > 1
    assert found.threshold == pytest.approx(np.sort(strangers)[len(probes) // 10], rel=1e-4)
    assert found.named_as_stranger.sum() == len(probes) // 10
    assert found.missed.tolist() == ((found.rank > 1) | (own > found.threshold)).tolist()


def test_the_first_trial_enrols_or_else_one_frame_in_every_condition():
    rows = [("a", "10", "x"), ("a", "2", "y"), ("a", "", "z"), ("b", "1", "x"), ("b", "2", "y"), ("c", "", "x")]
    images = pd.DataFrame(rows, columns=["subject", "trial", "frame"])
    enrols, by_trial = choose_enrolment(images, pd.Series(True, images.index))
    assert by_trial and enrols.tolist() == [False, True, True, True, False, True]

    images = pd.DataFrame({"subject": "a", "trial": "", "frame": ["1", "2", "10", "2", "10"]})
    enrols, by_trial = choose_enrolment(images, pd.Series([False, True, True, False, False]))
    assert not by_trial and enrols.tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("one_set", [True, False])
def test_screening_in_bf16_loses_no_pair(monkeypatch, one_set):
    """It runs in bf16 here whether or not the CPU is quick at that."""
    vectors, person = people_vectors(3000, numbers=64)
    references = vectors if one_set else vectors[:1200].copy()
    grid = Grid(vectors, references, person, person[: len(references)], one_set, unit_length=True)
    exact = vectors.astype(float) @ references.T.astype(float)
    wanted = (exact >= 0.38) & (person[:, None] != grid.reference_person)
    screened = []

    def screen(*sides_and_device):
        screened.append(Screen(*sides_and_device[:2], "cpu"))
        return screened[-1]

    monkeypatch.setattr(blocks, "WORTH_SCREENING", 0)
    monkeypatch.setattr(Screen, "if_faster", screen)
    genuine, impostors = sweep(grid, 0.38, None, Compute(threads=2))
    assert screened and len(impostors.scores) > 2000 and len(genuine.scores) == 6000
    assert set(zip(*impostors[:2], strict=True)) == set(
        zip(*np.nonzero(np.triu(wanted) if one_set else wanted), strict=True)
    )
    np.testing.assert_allclose(impostors.scores, exact[impostors.probe, impostors.reference], atol=1e-6)
