"""Scores, DPD and EOD against scikit-learn, fairlearn and the paper's own values."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference
from helpers import gender_labels, predictions_with_recall
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from faceparity import audit_predictions
from faceparity.fairness.evidence import Outcomes
from faceparity.fairness.measures.identification import calibration_error, parity_differences, subject_scores


@st.composite
def outcomes(draw):
    subjects = draw(st.integers(2, 6))
    truth = [*range(subjects), *draw(st.lists(st.integers(0, subjects - 1), max_size=25))]
    predicted = draw(st.lists(st.integers(-1, subjects - 1), min_size=len(truth), max_size=len(truth)))
    groups = [0, 1, *draw(st.lists(st.integers(-1, 2), min_size=subjects - 2, max_size=subjects - 2))]
    return Outcomes(np.array(truth), np.array(predicted), subjects), np.array(groups)


@given(outcomes())
@settings(derandomize=True, deadline=None)
def test_subject_scores_agree_with_scikit_learn(case):
    found, _ = case
    expected = precision_recall_fscore_support(
        found.truth, found.predicted, labels=range(found.subjects), zero_division=0
    )
    np.testing.assert_allclose(subject_scores(found)[["precision", "recall", "f1", "images"]].T, expected)


@given(outcomes())
@settings(derandomize=True, deadline=None, max_examples=30)
def test_dpd_and_eod_are_fairlearns_means_over_binary_tasks(case):
    found, groups = case
    known = groups[found.truth] >= 0
    truth, predicted = found.truth[known], found.predicted[known]
    expected = [
        np.mean([measure(truth == s, predicted == s, sensitive_features=groups[truth]) for s in np.unique(truth)])
        for measure in (demographic_parity_difference, equalized_odds_difference)
    ]
    assert parity_differences(found, groups) == pytest.approx(expected)


def test_perfect_predictions_give_the_papers_limits(shared):
    labels = pd.read_csv(shared / "speakingfaces/subjects.csv")
    attributes = audit_predictions(predictions_with_recall(np.ones(80)), labels).to_dict()["attributes"]
    assert {name: found["dpd"] for name, found in attributes.items()} == pytest.approx(
        {"age": 0.05, "gender": 0.025, "ethnicity": 0.0375}
    )
    assert [found["eod"] for found in attributes.values()] == [1, 1, 1]
    assert [group["subjects"] for group in attributes["age"]["groups"].values()] == [31, 26, 10, 13]


def test_group_scores_do_not_weight_subjects_by_their_images():
    predictions = pd.DataFrame({"subject": [1] * 9 + [2, 3], "predicted": [1] * 9 + [3, 3]})
    result = audit_predictions(predictions, gender_labels(2, 1)).to_dict()
    groups = result["attributes"]["gender"]["groups"]
    assert groups["female"]["recall"] == 0.5
    assert groups["male"]["mistaken_rate"] == pytest.approx(1 / 10)
    assert result["overall"]["accuracy"] == pytest.approx(10 / 11)


def test_calibration_error_is_the_distance_from_accuracy():
    confidence = np.array([0.95] * 4 + [0.25] * 4)
    assert calibration_error(confidence, np.array([1, 1, 0, 0, 1, 0, 0, 0])) == pytest.approx(0.45 / 2)
