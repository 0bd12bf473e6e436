"""Help, and `faceparity audit`."""

import json
import sys

import numpy as np
import pytest
from helpers import REPOSITORY, gender_labels, predictions_with_recall, run, write
from scores import named, pairs, people, predictions
from typer.main import get_command
from typer.testing import CliRunner

from faceparity.cli.app import app
from faceparity.errors import InputError
from faceparity.study.scaffold import FILES, TEMPLATE


@pytest.mark.parametrize("command", get_command(app).commands)
def test_every_command_has_help_with_an_example(command):
    assert "Example:" in CliRunner().invoke(app, [command, "--help"]).output


def modules_loaded_by(*arguments):
    lines = run(sys.executable, "-X", "importtime", "-m", "faceparity", *arguments).splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_help_loads_no_heavy_library():
    assert not modules_loaded_by("--help") & {"numpy", "pandas", "torch", "pydantic"}


def audit_of(folder, women, men):
    predictions_with_recall(np.r_[women, men]).to_csv(folder / "predictions.csv", index=False)
    gender_labels(len(women), len(men)).to_csv(folder / "subjects.csv", index=False)
    return "audit", folder / "predictions.csv", "--subjects", folder / "subjects.csv"


def test_an_audit_loads_neither_torch_nor_mlflow(tmp_path):
    loaded = modules_loaded_by(*audit_of(tmp_path, [1] * 5, [1] * 5), "--out", tmp_path / "out")
    assert "matplotlib" in loaded and not loaded & {"torch", "mlflow"}


@pytest.mark.parametrize(
    ("women", "men", "statuses"),
    [([0.4] * 9, [0.9] * 9, [0, 1, 1]), ([1] * 9, [1] * 9, [0, 0, 1]), ([1] * 200, [1] * 200, [0, 0, 0])],
    ids=["disparity", "inconclusive", "within-tolerance"],
)
def test_the_gate_sets_the_exit_status(tmp_path, women, men, statuses):
    command = [*map(str, audit_of(tmp_path, women, men))]
    gates = ([], ["--fail-on", "disparity"], ["--fail-on", "inconclusive"])
    assert [CliRunner().invoke(app, command + gate, catch_exceptions=False).exit_code for gate in gates] == statuses


def test_piped_output_is_plain_and_bad_input_has_its_own_status(tmp_path):
    command = audit_of(tmp_path, [0.4] * 9, [0.9] * 9)
    output = run("faceparity", *command)
    assert "A disparity by gender was found." in output and "\x1b" not in output
    write(tmp_path / "subjects.csv", "subject,gender\n1,female\n")
    assert "no row for: 2, 3" in run("faceparity", *command, status=2)


def test_an_audit_does_not_write_over_another_page(tmp_path):
    page = write(tmp_path / "site/index.html", "mine")
    run("faceparity", *audit_of(tmp_path, [1] * 5, [1] * 5), "--out", page.parent, status=2)
    assert page.read_text() == "mine"


def test_reusing_a_folder_leaves_nothing_stale_and_nothing_of_the_users_is_lost(tmp_path):
    def audit_into(out, table):
        table.to_csv(tmp_path / "table.csv", index=False)
        arguments = [
            "audit",
            tmp_path / "table.csv",
            "--subjects",
            tmp_path / "labels.csv",
            "--out",
            out,
            "--fmr",
            0.05,
        ]
        CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
        return {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}

    people(female=10, male=10).to_csv(tmp_path / "labels.csv", index=False)
    scores, out = named(pairs(20)), tmp_path / "out"
    fresh = audit_into(tmp_path / "fresh", scores)
    assert "tables/table2.csv" in audit_into(out, predictions(np.full(20, 0.9), mask=np.resize(["on", "off"], 600)))
    mine = {"notes.txt", "tables/mine.csv", "figures/recall-audit-final.svg"}
    for name in mine:
        write(out / name, "mine")
    assert audit_into(out, scores) == fresh | mine

    (out / ".faceparity-files.json").unlink()  # as an earlier release left it
    for name in fresh - {"index.html", "audit.json", "tables/verification.csv", ".faceparity-files.json"}:
        (out / name).unlink()
    assert "tables/verification.csv" not in audit_into(out, predictions(np.full(20, 0.9)))
    taken = write(tmp_path / "theirs/tables/errors.csv", "mine")
    with pytest.raises(InputError, match=r"holds tables/errors\.csv, not from an audit"):
        audit_into(tmp_path / "theirs", scores)
    assert taken.read_text() == "mine" and not (tmp_path / "theirs/index.html").exists()


def test_an_audit_without_labels_gives_accuracy_and_passes_no_gate(tmp_path):
    command = [*map(str, audit_of(tmp_path, [1] * 200, [0.9] * 200)[:2])]
    done = CliRunner().invoke(app, [*command, "--out", str(tmp_path / "out")], catch_exceptions=False)
    assert done.exit_code == 0 and done.stdout.startswith("There are no labels") and "95.0% of 8,000" in done.stdout
    gated = CliRunner().invoke(app, [*command, "--json", "--fail-on", "disparity"], catch_exceptions=False)
    assert (gated.exit_code, json.loads(gated.stdout)["attributes"]) == (1, {}) and "lack of labels" in gated.stderr


def test_the_checkout_is_one_study():
    stages = run("dvc", "stage", "list", "--all", "--name-only", cwd=REPOSITORY).split()
    assert "publish" in stages and not [stage for stage in stages if "template" in stage]


@pytest.mark.parametrize(("template", "name"), FILES.items())
def test_the_template_is_a_plain_copy_of_the_committed_root(template, name):
    assert not (TEMPLATE / template).is_symlink()
    assert (TEMPLATE / template).read_text() == run("git", "show", f"HEAD:{name}", cwd=REPOSITORY)


def test_outside_a_study_and_over_one(study, tmp_path):
    assert "faceparity init" in run("faceparity", "validate", cwd=tmp_path, status=2)
    assert "already has" in run("faceparity", "init", study.root, status=2)
    assert "faceparity demo" in study.run("faceparity", "validate", status=2)
