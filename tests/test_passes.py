"""A pass is earned: ordinary tables that must not get one, beside those that must."""

import numpy as np
import pandas as pd
import pytest
from scores import named, pairs, people, predictions

from faceparity import audit_pairs, audit_predictions
from faceparity.reporting.verdicts import audit_sentences, headline

HALVES = people(female=200, male=200)
THIRDS = people(female=150, male=150, nonbinary=100)
IS_WOMAN = np.arange(400) < 200


def told(audit):
    return " ".join([headline([audit.result]), *audit_sentences(audit.result), *audit.result.notes])


def gender(audit):
    return audit.result.attributes["gender"]


def test_a_fair_recognizer_with_enough_people_passes():
    assert audit_predictions(predictions(np.full(400, 0.99)), HALVES).verdict == "within_tolerance"
    found = gender(audit_pairs(named(pairs()), HALVES, fmr=0.05))
    assert (found.verdict, found.fmr_verdict, found.fnmr_verdict) == ("within_tolerance",) * 3
    assert (found.recall_verdict, found.acquisition_verdict, found.reasons) == (None, None, [])


def test_many_times_the_errors_is_a_disparity_even_within_five_points():
    found = gender(audit_predictions(predictions(np.where(IS_WOMAN, 0.972, 0.996)), HALVES))
    assert found.gap_upper_bound < 0.05 and found.verdict == found.recall_verdict == "disparity"


def test_a_ratio_that_only_the_correction_leaves_open_is_no_pass():
    recall = np.ones((400, 30))
    recall[[*range(10), 200], 0] = 0
    labels = HALVES.assign(**{f"coin_{n}": np.resize(np.repeat([0, 1], n + 1), 400) for n in range(6)})
    found = gender(audit_predictions(predictions(recall), labels, attributes=list(labels)[1:]))
    assert found.errors["recall"].p_value_uncorrected < 0.05 < found.p_value and found.gap_upper_bound < 0.05
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize(("unlabelled", "verdict"), [(20, "within_tolerance"), (21, "inconclusive")])
def test_a_pass_needs_nineteen_in_twenty_labelled(unlabelled, verdict):
    hidden = np.isin(np.arange(400), np.arange(190, 190 + unlabelled))
    audit = audit_predictions(
        predictions(np.where(hidden, 0.3, 0.99)), HALVES.assign(gender=HALVES["gender"].mask(hidden))
    )
    assert audit.verdict == verdict
    assert ("21 of 400 subjects have no label for gender" in told(audit)) == (verdict == "inconclusive")


def test_a_labelled_group_without_predictions_is_named_with_whom_to_add():
    audit = audit_predictions(predictions(np.full(300, 0.995)), THIRDS)
    assert (audit.verdict, gender(audit).untested_groups) == ("inconclusive", ["nonbinary"])
    assert "absent from the data: nonbinary" in told(audit) and list(gender(audit).subjects_to_add) == ["nonbinary"]


def test_an_age_band_that_only_absent_people_have_blocks_too():
    labels = people(female=400).assign(age=np.repeat([20, 28, 70], [150, 150, 100])).drop(columns="gender")
    found = audit_predictions(predictions(np.full(300, 0.995)), labels).result.attributes["age"]
    assert (found.verdict, found.untested_groups) == ("inconclusive", [">35"])


def test_one_group_alone_is_no_pass():
    audit = audit_predictions(predictions(np.full(400, 0.99)), people(female=400))
    assert audit.verdict == "inconclusive" and "no group to compare female with" in told(audit)


def test_a_group_without_genuine_pairs_is_named_and_keeps_its_fmr():
    audit = audit_pairs(named(pairs(impostor=300).query("a != b or a < 300")), THIRDS, fmr=0.05)
    assert audit.verdict == "inconclusive" and "for lack of genuine pairs: nonbinary" in told(audit)
    assert gender(audit).groups["nonbinary"].fmr == pytest.approx(0.05, abs=0.01)


@pytest.mark.parametrize("kept", ["a == b", "a != b"])
def test_one_kind_of_pair_alone_is_no_pass(kept):
    assert audit_pairs(named(pairs().query(kept)), HALVES, threshold=2).verdict == "inconclusive"


def test_a_recognizer_that_fails_everybody_alike_does_not_work():
    guessing = named(pairs().assign(score=np.random.default_rng(1).normal(size=44_000)))
    decided = named(pairs()).drop(columns="score")
    for audit in (
        audit_predictions(predictions(np.ones(400)).assign(predicted="p0"), HALVES),
        audit_pairs(decided.assign(accepted=True), HALVES),
        audit_pairs(decided.assign(accepted=False), HALVES),
        audit_pairs(guessing, HALVES, fmr=0.05),
    ):
        assert audit.verdict == "inconclusive" and told(audit).startswith("The recognizer does not work")
        assert gender(audit).more_subjects_needed is None


@pytest.mark.parametrize("threshold", [-9, 99])
def test_a_threshold_that_takes_or_refuses_everything_is_no_pass(threshold):
    audit = audit_pairs(named(pairs()), HALVES, threshold=threshold)
    assert (audit.verdict, audit.result.fault) == ("inconclusive", None) and "The threshold accepts" in told(audit)


def test_one_person_with_most_of_the_pairs_shows_in_both_rates():
    heavy = pd.DataFrame({"a": 0, "b": 0, "score": np.repeat([-1.0, 7.0], [750, 250])})
    audit = audit_pairs(named(pd.concat([pairs(), heavy])), HALVES, fmr=0.05)
    women = gender(audit).errors["fnmr"].groups["female"]
    assert (women.pooled, women.mean) == pytest.approx((750 / 3000, 750 / 1010 / 200))
    assert audit.verdict == "inconclusive"
    assert "25.0% pooled over trials, and 0.37% as a mean over people: one person, p0," in told(audit)


def test_empty_scores_are_failures_to_acquire():
    table = pairs()
    table.loc[(table["a"] == table["b"]) & (table["a"] < 200) & (table.index % 5 == 0), "score"] = np.nan
    found = gender(audit_pairs(named(table), HALVES, fmr=0.01))
    assert (found.verdict, found.acquisition_verdict) == ("disparity", "disparity")
    assert found.errors["acquisition"].groups["female"].mean == pytest.approx(0.2)


def test_one_groups_impostor_pairs_cannot_go_missing_unseen():
    table = pairs(impostor=200)
    table.loc[(table["a"] != table["b"]) & (table[["a", "b"]].max(axis=1) < 200) & (table.index % 3 == 0), "score"] = (
        None
    )
    audit = audit_pairs(named(table), HALVES, fmr=0.05)
    assert audit.verdict == "inconclusive" and "impostor pairs of female have no score" in told(audit)


def hidden_by(column):
    """Women are 14 points worse on both kinds of image, but have fewer of the hard kind."""
    hard = np.arange(40) < np.where(IS_WOMAN, 4, 24)[:, None]
    recall = np.where(hard, 0.7, 0.98) - 0.14 * IS_WOMAN[:, None]
    return predictions(recall, 40, **{column: np.where(hard, "thermal", "Visual")})


@pytest.mark.parametrize(("column", "by"), [("modality", ()), ("Mask", ()), ("condition", ()), ("camera", "Camera")])
def test_slices_are_never_pooled(column, by):
    audit = audit_predictions(hidden_by(column), HALVES, by=by)
    assert [part.slice for part in audit.result.slices] == [{column.lower(): "Visual"}, {column.lower(): "thermal"}]
    assert [part.attributes["gender"].verdict for part in audit.result.slices] == ["disparity"] * 2
    assert audit.verdict == "disparity" and gender(audit).recall_gap == pytest.approx(0.14, abs=0.02)


def test_a_gap_that_another_column_hides_is_no_pass():
    audit = audit_predictions(hidden_by("camera"), HALVES)
    assert gender(audit).gap_upper_bound < 0.05 and audit.verdict == "inconclusive"
    assert "Within each camera, misses differ" in told(audit)


def test_slices_share_one_correction_and_a_group_missing_from_one_blocks():
    table = predictions(np.where(IS_WOMAN, 0.97, 0.99), modality=np.resize(["visual", "thermal"], 12_000))
    findings = [part.attributes["gender"].errors["recall"] for part in audit_predictions(table, HALVES).result.slices]
    smallest = min(findings, key=lambda finding: finding.p_value_uncorrected)
    assert smallest.p_value == pytest.approx(2 * smallest.p_value_uncorrected)

    table = predictions(
        np.full(400, 0.99), modality=np.where(np.arange(12_000) % 2 & (np.arange(12_000) < 6000), "ir", "rgb")
    )
    found = gender(audit_predictions(table, HALVES))
    assert (found.verdict, found.slice, found.untested_groups) == ("inconclusive", {"modality": "ir"}, ["male"])


def test_the_two_sides_of_a_pair_slice_it_in_either_order():
    sides = np.random.default_rng(0).choice(["masked", "bare"], (2, 44_000))
    audit = audit_pairs(named(pairs().assign(mask_a=sides[0], mask_b=sides[1])), HALVES, fmr=0.05)
    counts = {
        part.slice["mask"]: part.overall.genuine_pairs + part.overall.impostor_pairs for part in audit.result.slices
    }
    assert (
        list(counts) == ["bare", "bare + masked", "masked"] and counts["bare + masked"] == (sides[0] != sides[1]).sum()
    )


def test_pose_accounts_for_a_gap_and_does_not_excuse_it():
    profile = np.arange(40) < np.where(IS_WOMAN, 24, 6)[:, None]
    yaw = 60 * profile + np.random.default_rng(0).random((400, 40))
    table = predictions(np.where(profile, 0.7, 0.97), 40, pose=np.where(profile, "profile", "front"), yaw=yaw)
    audit = audit_predictions(table.assign(correct=table["subject"] == table["predicted"]), HALVES)
    (pose,) = gender(audit).errors["recall"].adjustments
    assert audit.verdict == "disparity" and 0.8 < pose.share_interval[0] < 1 < pose.share_interval[1] < 1.2
    assert "Pose accounts for" in told(audit) and "Columns not used: yaw, correct" in told(audit)
    (banded,) = gender(audit_predictions(table, HALVES, adjust="yaw")).errors["recall"].adjustments
    assert banded.by == "yaw" and banded.share > 0.7


def test_another_attribute_accounts_for_a_gap_in_false_matches():
    """Children match one another, and most of the children are girls."""
    is_child = np.r_[np.arange(200) < 140, np.arange(200) < 40]
    table = pairs(impostor=200)
    table["score"] += 1.5 * (is_child[table["a"]] & is_child[table["b"]])
    labels = HALVES.assign(age=np.where(is_child, 9, 40), team=np.where(IS_WOMAN, "x", "y"))
    audit = audit_pairs(named(table), labels, fmr=0.02, attributes=["gender", "age", "team"])
    age, team = gender(audit).errors["fmr"].adjustments
    assert gender(audit).fmr_verdict == "disparity" and age.share_interval[0] < 1 < age.share_interval[1] < 1.3
    assert team.share is None and "cannot be told apart from team" in told(audit)
