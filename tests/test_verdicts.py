"""The statistics against SciPy, and the verdict rule on cases with a known answer."""

import json

import calibration
import numpy as np
import pandas as pd
import pytest
from helpers import gender_labels, predictions_with_recall, recalls
from scipy import stats
from simulation import PAPER, Everything, Recalls, Vectors
from statsmodels.stats.multitest import multipletests

from faceparity import InputError, audit_predictions
from faceparity.fairness.comparison import compare
from faceparity.fairness.rates import mean_rate
from faceparity.fairness.significance import association, equal_means_p, holm, welch_anova


def gender_result(women, men, **options):
    predictions = predictions_with_recall(np.concatenate([women, men]))
    return audit_predictions(predictions, gender_labels(len(women), len(men)), **options).to_dict()["attributes"][
        "gender"
    ]


def test_welchs_statistic_agrees_with_scipy():
    rng = np.random.default_rng(0)
    samples = [rng.normal(0, spread, size) for spread, size in ((1, 7), (3, 12), (0.5, 20))]
    (ours,), (freedom,) = welch_anova(np.concatenate(samples)[None], np.array([7, 12, 20]))
    assert (ours, stats.f.sf(ours, 2, freedom)) == pytest.approx(tuple(stats.f_oneway(*samples, equal_var=False)))


def test_the_p_value_agrees_with_scipys_exact_permutation_test():
    rng = np.random.default_rng(1)
    samples = [rng.normal(0, 1, 7), rng.normal(1.6, 1, 7)]
    exact = stats.permutation_test(
        samples, lambda a, b, axis: stats.ttest_ind(a, b, axis=axis, equal_var=False).statistic, n_resamples=np.inf
    )
    assert equal_means_p([0.5 + sample / 10 for sample in samples], [np.full(7, 1000)] * 2, 0) == pytest.approx(
        exact.pvalue, rel=0.25
    )


def test_cramers_v_agrees_with_scipy():
    first, second = np.random.default_rng(2).integers(0, (3, 4), (60, 2)).T
    assert association(first, second, 0)[0] == pytest.approx(stats.contingency.association(pd.crosstab(first, second)))


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(0).random(12) ** 4
    corrected = holm(dict(enumerate(p_values)))
    assert [corrected[test] for test in range(12)] == pytest.approx(multipletests(p_values, method="holm")[1])


def test_the_number_of_permutations_is_no_floor():
    assert gender_result(np.zeros(1200), np.ones(1200))["p_value"] < 1e-100
    women, men = np.tile([0.8, 0.85, 0.9, 0.95], (2, 300)) + np.array([[0], [0.05]])
    assert gender_result(women, men)["p_value"] < 1e-20


def test_a_group_with_too_few_images_to_show_an_error_is_not_better():
    plenty, few = np.random.default_rng(0).beta(2, 198, 40), np.zeros(40)
    assert equal_means_p([plenty, few], [np.full(40, 500), np.ones(40)], 0) > 0.3
    assert equal_means_p([plenty, few], [np.full(40, 500)] * 2, 0) < 0.001


def test_an_interval_without_errors_counts_subjects_and_not_frames():
    expected = stats.binomtest(12, 12).proportion_ci()
    assert mean_rate(np.ones(12), 12 * 500).interval() == pytest.approx(expected)
    one_slip = np.array([1 - 1 / 500] + [1] * 11)
    assert mean_rate(one_slip, 12 * 500).interval()[0] == pytest.approx(expected.low, abs=0.01)


def test_a_large_gap_is_a_disparity():
    result = gender_result(np.linspace(0.5, 0.8, 20), np.linspace(0.8, 1, 20))
    assert (result["verdict"], result["worst_group"]) == ("disparity", "female")
    assert (result["recall_gap"], result["recall_ratio"]) == pytest.approx((0.25, 0.65 / 0.9), abs=0.005)


def test_no_evidence_is_not_fairness_and_the_estimate_of_more_subjects_holds():
    result = gender_result(np.ones(20), np.ones(20))
    assert result["verdict"] == "inconclusive"
    each = 20 + result["subjects_to_add"]["female"]
    assert result["more_subjects_needed"] == 2 * (each - 20)
    assert gender_result(np.ones(each), np.ones(each))["verdict"] == "within_tolerance"
    assert gender_result(np.ones(each // 3), np.ones(each // 3))["verdict"] == "inconclusive"


def test_a_real_but_small_gap_is_within_tolerance():
    women, men = np.full(900, 0.9), np.tile([0.9, 0.95], 450)
    assert gender_result(women, men)["p_value"] < 0.05
    assert gender_result(women, men)["verdict"] == "within_tolerance"
    assert gender_result(women, men, tolerance=0.01)["verdict"] == "disparity"


def test_an_untested_group_blocks_within_tolerance_but_unknown_labels_do_not():
    labels, predictions = gender_labels(300, 300), predictions_with_recall(np.r_[0, np.ones(599)])
    labels.loc[0, "gender"] = "non-binary"
    result = audit_predictions(predictions, labels).to_dict()["attributes"]["gender"]
    assert (result["verdict"], result["untested_groups"]) == ("inconclusive", ["non-binary"])
    labels.loc[0, "gender"] = None
    result = audit_predictions(predictions, labels).to_dict()["attributes"]["gender"]
    assert (result["verdict"], result["recall_gap"]) == ("within_tolerance", 0)
    assert result["groups"]["unknown"]["recall"] == 0


def test_intersections_and_confounding_on_the_real_labels(shared):
    labels = pd.read_csv(shared / "speakingfaces/subjects.csv")
    result = audit_predictions(predictions_with_recall(np.linspace(0.7, 1, 80)), labels).to_dict()
    assert ["age", "ethnicity"] in [found["attributes"] for found in result["confounding"]]
    crossed = result["intersections"]["age × ethnicity"]
    assert len(crossed["groups"]) + len(crossed["empty_groups"]) == 12
    assert crossed["empty_groups"] and min(group["subjects"] for group in crossed["groups"].values()) == 1
    json.dumps(result, allow_nan=False)


def test_an_attribute_that_nobody_has_is_inconclusive():
    result = audit_predictions(predictions_with_recall(np.ones(6)), gender_labels(3, 3).assign(age=None)).to_dict()
    assert list(result["attributes"]["age"]["groups"]) == ["unknown"]
    assert result["attributes"]["age"]["dpd"] is None


def test_seeds_are_averaged_and_their_spread_is_shown():
    seeds = [predictions_with_recall(np.r_[[low] * 6, [1] * 6]).assign(seed=low) for low in (0.5, 0.9)]
    result = audit_predictions(pd.concat(seeds), gender_labels(6, 6)).to_dict()["attributes"]["gender"]
    assert result["recall_gap"] == pytest.approx(0.3)
    assert result["seeds"]["gaps"] == pytest.approx([0.5, 0.1])
    assert result["groups"]["female"]["images"] == 120


def test_ids_match_however_they_are_spelt_and_strangers_are_misses():
    predictions = pd.DataFrame({"Subject": ["001", "001", "2", "2"], "Predicted": [1.0, None, 2.0, 77.0]})
    assert audit_predictions(predictions, gender_labels(1, 1)).to_dict()["overall"]["accuracy"] == 0.5


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({"subject": [1, 9], "predicted": [1, 9]}, "no row for: 9"),
        ({"subject": [1, 2], "predicted": ["anna", "ben"]}, "No prediction names a subject"),
        ({"subject": [1, 2], "guess": [1, 2]}, "no column predicted"),
        ({"subject": [1, None], "predicted": [1, 2]}, "cannot be empty"),
    ],
)
def test_bad_predictions_are_explained(predictions, message):
    with pytest.raises(InputError, match=message):
        audit_predictions(pd.DataFrame(predictions), gender_labels(1, 1))


def test_pairing_finds_a_change_that_the_spread_between_subjects_would_hide():
    rng = np.random.default_rng(3)
    groups = gender_labels(40, 40).astype(str).set_index("subject").astype("category")
    before = rng.uniform(0.3, 1, 80)
    after = before - 0.1 * (groups["gender"] == "female") + rng.normal(0, 0.02, 80)
    found = compare(recalls(before), recalls(after), groups).attributes["gender"]
    low, high = np.sort(np.abs(found.gap.interval))
    assert 0.04 < low < 0.1 < high < 0.16 and found.p_value < 0.01
    unchanged = compare(recalls(before), recalls(before - 0.1), groups)
    low, high = unchanged.attributes["gender"].gap.interval
    assert unchanged.recall.change == pytest.approx(-0.1) and low < 0 < high


def test_error_rates_in_simulation():
    """The main rows of benchmarks/calibration.py, with fewer runs."""
    assert calibration.false_alarms(Everything(), calibration.THREE, 150) <= 0.05
    assert calibration.false_alarms(Recalls(), PAPER, 250) <= 0.05
    assert calibration.found(Recalls(deficit=0.12), calibration.THREE, 100) >= 0.8
    assert calibration.found(calibration.FIFTEENFOLD, calibration.THREE, 150) >= 0.8
    assert calibration.rate_coverage(Recalls(), (10, 35), 500) >= 0.93
    assert calibration.rate_coverage(Vectors(noise=0.5, look_alikes=0.04), (35, 100), 200) >= 0.93
