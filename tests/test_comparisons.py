"""Recognizers side by side, and a study's comparisons of masks, spectra and splits."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import Study, recalls
from scores import named, pairs, people, predictions
from typer.testing import CliRunner

from faceparity.cli.app import app
from faceparity.errors import InputError
from faceparity.fairness.evidence import Evidence, PersonErrors
from faceparity.fairness.rivals import Tried, compare_recognizers
from faceparity.study.runs.comparisons import compare_runs

LABELS = people(female=60, male=60)
GROUPS = LABELS.set_index("subject").astype("category")


@pytest.fixture
def audit(tmp_path, monkeypatch):
    """Runs the command on tables, each as a file of that name."""
    monkeypatch.chdir(tmp_path)
    LABELS.to_csv("labels.csv", index=False)

    def invoke(*options, **tables):
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
        files = [f"{name}.csv" for name in tables]
        return CliRunner().invoke(app, ["audit", *files, "--subjects", "labels.csv", *options], catch_exceptions=False)

    return invoke


def test_two_files_are_paired_by_slice_on_the_people_they_share_and_the_worst_gates(audit):
    masked = np.resize([True, False], (120, 30))
    mask = np.where(masked, "on", "off")
    old = predictions(np.full(120, 0.95), mask=mask)
    new = predictions(np.where(masked & (np.arange(120) < 60)[:, None], 0.6, 0.95), seed=1, mask=mask)[300:]
    done = audit("--json", "--fail-on", "disparity", old=old, new=new)
    found = json.loads(done.stdout)
    assert (done.exit_code, found["verdict"], list(found["recognizers"])) == (1, "disparity", ["old", "new"])
    alone = json.loads(audit("--json", old=old).stdout)
    assert (
        alone == {"format": alone["format"], **found["recognizers"]["old"]}
        and alone["attributes"]["gender"]["verdict"] != "disparity"
    )

    (comparison,) = found["comparisons"]
    rates = {(rate["slice"]["mask"], rate["group"]): rate for rate in comparison["rates"]}
    shared_women = [table.loc[300:1799].query("mask == 'on'") for table in (old, new)]
    expected = [(table["subject"] != table["predicted"]).mean() for table in shared_women]
    assert [rates["on", "female"][key] for key in ("before", "after", "subjects")] == pytest.approx([*expected, 50])
    assert {key for key, rate in rates.items() if rate["interval"][0] > 0} == {("on", "female"), ("on", None)}
    assert (comparison["subjects"], comparison["unpaired_subjects"]) == (110, 10)


def test_false_matches_are_paired_each_at_its_own_threshold(audit):
    table = pairs(120, impostor=300)
    among_women = (table[["a", "b"]].max(axis=1) < 60) & (table["a"] != table["b"])
    other = table.assign(score=10 * (table["score"] + among_women))
    done = audit("--threshold", "2", "--threshold", "20", a=named(table), b=named(other))
    couples = [table[among_women][["a", "b"]].min(axis=1), table[among_women][["a", "b"]].max(axis=1)]
    before, after = (
        100 * wrong[among_women].groupby(couples).mean().mean() for wrong in (table["score"] >= 2, other["score"] >= 20)
    )
    assert (
        "b has more false matches overall" in done.stdout
        and f"{before:.1f}" in done.stdout
        and f"{after:.1f}" in done.stdout
    )
    assert "is not shown to differ" in audit("--fmr", "0.01", a=named(table), b=named(table)).stdout
    with pytest.raises(InputError, match="--threshold is given 3 times"):
        audit(*["--threshold", "1"] * 3, a=named(table), b=named(table))


def test_each_recognizer_is_logged_to_mlflow_and_json_stays_json(audit, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    tables = {"old": predictions(np.full(120, 0.9)), "new": predictions(np.full(120, 0.6))}
    assert list(json.loads(audit("--mlflow", "--json", **tables).stdout)["recognizers"]) == ["old", "new"]
    logged = {run.info.run_name: run.data.metrics["accuracy"] for run in Study(tmp_path).runs()}
    assert logged == pytest.approx(
        {name: (each["subject"] == each["predicted"]).mean() for name, each in tables.items()}
    )


def test_paired_intervals_hold_and_are_narrower_than_unpaired_ones():
    rng, trials = np.random.default_rng(0), np.full(120, 40.0)

    def compared(first, second):
        sides = (
            Tried.of([Evidence(misses=PersonErrors(rng.binomial(40, each) * 1.0, trials))], GROUPS)
            for each in (first, second)
        )
        return compare_recognizers(("a", "b"), *sides).rates

    hardness = rng.beta(0.5, 4.5, (300, 120))
    paired = [compared(own, own) for own in hardness]
    assert np.mean([any(rate.is_clear for rate in rates) for rates in paired]) <= 0.05
    unpaired = [compared(own, rng.permutation(own)) for own in hardness]
    assert np.mean([any(rate.is_clear for rate in rates) for rates in unpaired]) <= 0.05
    widths = [np.mean([np.ptp(rates[0].interval) for rates in found]) for found in (paired, unpaired)]
    assert widths[0] < 0.6 * widths[1]


def test_runs_that_differ_in_one_thing_are_compared_and_the_changes_are_those_planted():
    is_woman = np.arange(120) < 60
    ability = np.random.default_rng(0).uniform(0.85, 0.95, 120)
    costs = {
        ("quick", "paper", "visual", "unmasked"): 0,
        ("quick", "paper", "visual", "masked"): np.where(is_woman, 0.3, 0.1),
        ("quick", "paper", "thermal", "unmasked"): 0.15,
        ("honest", "trial", "visual", "unmasked"): 0.05,
    }
    runs = [
        SimpleNamespace(
            run=f"{recipe}-{modality}-{mask}",
            recipe=recipe,
            modality=modality,
            mask=mask,
            params={"split": split},
            subjects=recalls(ability - cost),
            overall=SimpleNamespace(accuracy=np.mean(ability - cost)),
        )
        for (recipe, split, modality, mask), cost in costs.items()
    ]
    found = {each.kind: each for each in compare_runs(runs, GROUPS.set_axis(pd.Index(runs[0].subjects.id)), 0)}
    assert {kind: (each.before, each.after) for kind, each in found.items()} == {
        "mask": ("quick-visual-unmasked", "quick-visual-masked"),
        "spectrum": ("quick-visual-unmasked", "quick-thermal-unmasked"),
        "split": ("quick-visual-unmasked", "honest-visual-unmasked"),
    }
    assert {kind: each.recall.change for kind, each in found.items()} == pytest.approx(
        {"mask": -0.2, "spectrum": -0.15, "split": -0.05}
    )
    gaps = {kind: each.attributes["gender"] for kind, each in found.items()}
    assert gaps["mask"].gap.change == pytest.approx(0.2 if gaps["mask"].ahead == "male" else -0.2)
    assert gaps["mask"].p_value < 0.001 and gaps["spectrum"].p_value == gaps["split"].p_value == 1
