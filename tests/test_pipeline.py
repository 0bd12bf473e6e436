"""The study through `dvc repro`: what runs, what does not run again, and what stops it."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import HOSTILE, run

from faceparity.files import folder_key
from faceparity.tables.labels import exact_ages


def stages_run(output):
    return set(re.findall(r"Running stage '(.*)':", output))


def test_a_result_has_the_public_keys_and_agrees_with_an_audit_of_its_predictions(finished, tmp_path):
    result = finished.result("net-visual-unmasked")
    assert result["overall"]["accuracy"] > 0.4 and result["rendered"]
    assert set(result["transfer"]) == {"visual-unmasked", "visual-masked"}
    assert result["transfer"]["visual-unmasked"]["accuracy"] == pytest.approx(result["overall"]["accuracy"])
    for found in result["attributes"].values():
        assert {"dpd", "eod", "recall_gap", "p_value", "verdict"} <= set(found)
        for group in found["groups"].values():
            assert {"subjects", "images", "precision", "recall", "f1", "recall_interval"} <= set(group)

    predictions = pd.read_parquet(finished / "build/runs/net-visual-unmasked/seed-0/predictions.parquet")
    predictions.query("condition == 'visual-unmasked'").to_csv(tmp_path / "predictions.csv")
    audit = run(
        "faceparity", "audit", tmp_path / "predictions.csv", "--subjects", finished / "data/subjects.csv", "--json"
    )
    for name, found in json.loads(audit)["attributes"].items():
        same = ("groups", "recall_gap", "gap_upper_bound", "dpd", "eod")
        assert [found[key] for key in same] == [result["attributes"][name][key] for key in same]


def test_nothing_runs_twice_and_dvc_shows_metrics_and_plots(done):
    assert stages_run(done.repro()) == {"plan", "publish"}
    assert len(done.runs()) == 2
    accuracy = round(done.result("net-visual-masked")["overall"]["accuracy"], 5)
    assert re.search(rf"net-visual-masked.json +{accuracy}", done.run("dvc", "metrics", "show"))
    done.run("dvc", "plots", "show")
    page = (done / "dvc_plots/index.html").read_text()
    assert '"recall_gap"' in page and '"loss"' in page


def test_a_changed_label_reruns_the_audit_and_no_training(done):
    done.relabel(["1", "2", "3", "4", "5", "6"], "ethnicity", HOSTILE)
    assert stages_run(done.repro()) == {"validate", "plan", "evaluate", "report", "publish"}
    assert done.result("net-visual-masked")["attributes"]["ethnicity"]["groups"][HOSTILE]["subjects"] == 6
    assert "<b>&=" not in (done / "reports/index.html").read_text()
    assert HOSTILE in pd.read_csv(done / "reports/tables/groups.csv")["Group"].tolist()
    assert r"\textless{}b\textgreater{}\&=1+1" in (done / "reports/tables/groups.tex").read_text()
    runs = done.runs()
    assert len(runs) == 2 and "&lt;b>&amp;=1+1" in runs[0].data.tags["mlflow.note.content"]
    expected = done.result(runs[0].info.run_name)["attributes"]["ethnicity"]["recall_gap"]
    assert runs[0].data.metrics["recall_gap.ethnicity"] == expected


def test_balancing_is_compared_over_seeds_and_alone_depends_on_labels(done):
    plain = {"model": "cnn2", "split": "trial", "epochs": 1, "seeds": 2}
    recipes = {"net": plain, "fair": plain | {"balance": "synthetic", "balance_by": "gender"}}
    done.set({"conditions": ["visual-unmasked"], "recipes": recipes})
    done.repro()
    assert len(done.result("fair-visual-unmasked")["attributes"]["gender"]["seeds"]["gaps"]) == 2
    assert "fair-visual-unmasked" in pd.read_csv(done / "reports/tables/mitigation.csv")["Run"].tolist()
    children = [found for found in done.runs() if "mlflow.parentRunId" in found.data.tags]
    assert sorted(child.data.params["seed"] for child in children) == ["1", "1"]

    before = (done / "build/plans/net-visual-unmasked.json").read_bytes()
    done.relabel(["1", "2", "3", "4"], "gender", "other")
    done.repro("plan")
    status = done.run("dvc", "status", "train")
    assert "train@fair" in status and "train@net" not in status
    assert (done / "build/plans/net-visual-unmasked.json").read_bytes() == before


def test_validation_stops_the_pipeline_and_names_subjects_and_fixes(done):
    done.relabel(["3", "4"], "gender", "")
    done.relabel(["5"], "age", "1990")
    labels = pd.read_csv(done / "data/subjects.csv", dtype=str)
    pd.concat([labels[labels["subject"] != "7"], labels[:1].assign(ethnicity="Z")]).to_csv(
        done / "data/subjects.csv", index=False
    )
    output = done.repro(status=None)
    assert stages_run(output) == {"validate"}
    for expected in (
        "no row for: 7",
        "subject 1 in rows 2, 15",
        "subject 5 has '1990'",
        "gender.*Fill it in for 3, 4, 7",
    ):
        assert re.search(expected, output), output
    assert "exactly one label row" in (done / "reports/validation/index.html").read_text()


def test_a_misspelt_key_stops_everything(done):
    done.set({"prepare.szie": 64})
    output = done.repro(status=None)
    assert "Did you mean 'size'?" in output and stages_run(output) == {"validate"}


def test_noise_has_the_sigma_asked_for(done):
    clean = np.load(done / "build/prepared/visual-unmasked.npy").astype(float)
    done.set({"prepare.noise": 10})
    done.run("faceparity", "prepare")
    assert (np.load(done / "build/prepared/visual-unmasked.npy") - clean).std() == pytest.approx(10, rel=0.05)


def test_a_newer_format_is_refused_and_not_misread(done):
    path = done / "reports/study.json"
    path.write_text(path.read_text().replace('"format": 2', '"format": 99'))
    assert "Upgrade" in done.run("faceparity", "results", status=2)


def test_the_gate_follows_the_verdicts_and_refuses_stale_ones(done):
    summary = json.loads(done.run("faceparity", "results", "--json"))
    assert summary["verdict"] == "inconclusive" and set(summary["runs"]) == set(done.results())
    lowest = min(result["overall"]["accuracy"] for result in done.results().values())
    done.run("faceparity", "results", "--fail-on", "disparity", "--min-accuracy", lowest)
    assert "by gender (inconclusive)" in done.run("faceparity", "results", "--fail-on", "inconclusive", status=1)
    assert "accuracy" in done.run("faceparity", "results", "--min-accuracy", lowest + 0.001, status=1)
    assert "fraction" in done.run("faceparity", "results", "--min-accuracy", 95, status=2)
    done.relabel(["1"], "age", "77")
    assert "out of date" in done.run("faceparity", "results", "--fail-on", "disparity", status=2)
    assert done.run("faceparity", "results").startswith("These results are out of date")


def test_groups_that_a_run_never_tests_are_named(done):
    """Subject 1's images are all lost, subject 2 has no second trial, and subject 99 has no images."""
    manifest = pd.read_csv(done / "data/manifest.csv", dtype=str)
    manifest.loc[manifest["subject"] == "1", "box"] = "900 900 990 990"
    manifest.query("subject != '2' or trial == '1'").to_csv(done / "data/manifest.csv", index=False)
    done.relabel(["1"], "ethnicity", "lost")
    done.relabel(["2"], "ethnicity", "once")
    with (done / "data/subjects.csv").open("a") as labels:
        labels.write("99,30,female,away\n")
    done.set({"prepare.max_lost": 0.2, "conditions": ["visual-unmasked"], "recipes.net.epochs": 1})
    output = done.repro()
    for words in ("no face was acquired: lost", "lack of test images: once", "absent from the data: away"):
        assert words in output and words in (done / "reports/index.html").read_text()
    found = done.result("net-visual-unmasked")["attributes"]["ethnicity"]
    assert found["errors"]["acquisition"]["groups"]["lost"]["mean"] == 1


def test_more_exact_ages_than_an_attribute_may_have_groups():
    labels = pd.DataFrame({"subject": range(105), "age": range(105)}).astype("str")
    assert exact_ages(labels, labels["subject"].tolist()).nunique() == 105


def test_crops_are_on_disk_once_and_are_reused_for_unchanged_subjects(done):
    def copies():
        sizes = {path.stat().st_size for path in done.root.glob("build/prepared/*.npy")}
        files = (path.stat() for path in done.root.rglob("*") if path.is_file())
        return len({file.st_ino for file in files if file.st_size in sizes}) / 2

    manifest = pd.read_csv(done / "data/manifest.csv", dtype=str)
    manifest[manifest["path"].str.startswith("3_2_1_").eq(False)].to_csv(done / "data/manifest.csv", index=False)
    done.set({"recipes.net.epochs": 1})
    assert "1 of 14 subjects anew" in done.repro()
    assert stages_run(done.repro()) == {"plan", "publish"}
    assert copies() == 1 and not list(done.root.rglob("*.u8"))

    reused = folder_key(done / "build/prepared")
    for folder in (".cache", "build/prepared"):
        shutil.rmtree(done / folder)
    assert "14 of 14 subjects anew" in done.run("faceparity", "prepare")
    assert folder_key(done / "build/prepared") == reused
    shutil.rmtree(done / "build/prepared")
    done.run("dvc", "checkout", "prepare")
    assert folder_key(done / "build/prepared") == reused
