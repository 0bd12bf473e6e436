"""Migrate a study of format 1, keeping its crops, its trained models and the user's edits."""

from pathlib import Path

import pandas as pd

from faceparity.errors import InputError
from faceparity.files import read_record, remove, replacing, write_record, write_text
from faceparity.serving.card import ModelCard
from faceparity.serving.stored import stored_predictor
from faceparity.study.folder import Study
from faceparity.study.params import editing_yaml, read_yaml, update_yaml
from faceparity.study.plans import recipe_plan, run_key
from faceparity.study.runs.outputs import PREDICTIONS, RunOutputs
from faceparity.study.scaffold import TEMPLATE
from faceparity.study.stages.plan import plan
from faceparity.study.stages.validate import validate
from faceparity.study.tools import changed_inputs, dvc, git
from faceparity.tracking.home import IDENTITY, study_identity

# For each stage, the dependency that goes and the one that comes
DEPENDENCIES = {
    "prepare": ("build/validated", "build/inputs/prepare.json"),
    "evaluate": ("build/plans", "build/inputs/evaluate.json"),
    "report": (None, "build/inputs/report.json"),
}
FORMAT_1_PROJECT = {
    "MLproject": {
        "name": "faceparity",
        "python_env": "python_env.yaml",
        "entry_points": {"main": {"command": "dvc repro"}},
    },
    "python_env.yaml": {"python": "3.11", "dependencies": []},
}


def upgrade(study: Study) -> list[str]:
    """Every step can be repeated, so an upgrade that was interrupted is simply run again."""
    if not study.needs_upgrade:
        return ["This study is up to date."]
    if not study.upgrade_note.exists():
        write_record(study.upgrade_note, {"crops_are_current": _crops_are_current(study)})
    keep_crops = read_record(study.upgrade_note)["crops_are_current"]

    _migrate_pipeline(study.root / "dvc.yaml")
    _migrate_project(study.root)
    update_yaml(study.root / "params.yaml", {"prepare.detector": study.params.prepare.detector})
    if (study.prepared / "prepared.json").exists():
        _migrate_crops(study)
    kept = [run for run in study.params.runs if keep_crops and _migrate_run(study, run)]
    if keep_crops:
        validate(study)
        plan(study)
        dvc(
            study.root, "commit", "--force", "--quiet", "validate", "plan", "prepare", *(f"train@{run}" for run in kept)
        )
    for outdated in ("crops", "faces"):  # Their keys are of format 1, and the crops are a whole copy.
        remove(study.cache / outdated)
    remove(study.upgrade_note)

    if len(kept) < len(study.params.runs):
        waiting = len(study.params.runs) - len(kept)
        return [f"Upgraded, keeping {len(kept)} runs. {waiting} were not up to date before. Next: run `dvc repro`."]
    dvc(study.root, "repro", "publish")
    return [f"Upgraded, keeping the crops and all {len(kept)} runs. Their verdicts follow the new rule."]


def _crops_are_current(study: Study) -> bool:
    lock = study.root / "dvc.lock"
    locked = read_yaml(lock).get("stages", {}) if lock.exists() else {}
    if "prepare" not in locked:
        return False
    if not study.prepared.exists():
        raise InputError(
            "build/ is not here. Run `dvc pull` or `dvc checkout` first, or delete dvc.lock to start afresh."
        )
    # What `validate` wrote may be gone: DVC deletes it before the stage can ask for an upgrade.
    return changed_inputs(study.root, "prepare") <= {"build/validated", DEPENDENCIES["prepare"][1]}


def _migrate_pipeline(path: Path) -> None:
    with editing_yaml(path) as pipeline, editing_yaml(TEMPLATE / "dvc.yaml", save=False) as template:
        stages = pipeline["stages"]
        if missing := [name for name in ("validate", *DEPENDENCIES) if name not in stages]:
            raise InputError(f"dvc.yaml has no stage {missing[0]}. Give it back its name, and upgrade again.")
        if "plan" in stages:
            if stages["plan"].get("cmd") != template["stages"]["plan"]["cmd"]:
                raise InputError("dvc.yaml has a stage called plan, a name that faceparity now needs. Rename yours.")
            return
        stages.insert(list(stages).index("validate") + 1, "plan", template["stages"]["plan"])
        if "build/plans" in stages["validate"]["outs"]:
            stages["validate"]["outs"].remove("build/plans")
        for name, (old, new) in DEPENDENCIES.items():
            inputs = stages[name]["deps"]
            if old in inputs:
                inputs[inputs.index(old)] = new
            else:
                inputs.insert(0, new)


def _migrate_project(root: Path) -> None:
    """`mlflow run` gains its parameters, unless the user has changed these files."""
    for name, unedited in FORMAT_1_PROJECT.items():
        if (root / name).exists() and read_yaml(root / name) == unedited:
            write_text(root / name, (TEMPLATE / name).read_text(encoding="utf-8"))
    study_identity(root)
    git(root, "add", IDENTITY)


def _migrate_crops(study: Study) -> None:
    """Format 1 kept no landmarks, and did not count the faces in an image."""
    images = pd.read_parquet(study.prepared / "images.parquet")
    if "face" not in images:
        with replacing(study.prepared / "images.parquet") as draft:
            images.assign(face=[[]] * len(images), faces=0).to_parquet(draft, index=False)
    record = read_record(study.prepared / "prepared.json")
    write_record(study.prepared / "prepared.json", {name: record[name] for name in ("key", "params")})


def _migrate_run(study: Study, run: str) -> bool:
    """Returns whether the run was up to date, and so is kept."""
    outputs = RunOutputs(study.run_folder(run))
    if not outputs.record_path.exists():
        return False
    now = recipe_plan(study, study.params.runs[run][0])
    key, old_key = run_key(study, run, now), run_key(study, run, {name: now[name] for name in now if name != "method"})
    if outputs.record.key == old_key:
        if not outputs.record.skipped:
            _embed_again(study, run, outputs)
        outputs.record.model_copy(update={"key": key, "logged_as": old_key}).write(outputs.record_path)
    return outputs.record.key in (key, old_key)


def _embed_again(study: Study, run: str, outputs: RunOutputs) -> None:
    """Format 1 kept a sample of the vectors, and no guard. The stored model gives both. Predictions stay."""
    from faceparity.study.runs.examples import split_images
    from faceparity.study.runs.predictions import predict_test_images

    card, condition = ModelCard.read(outputs.model), study.params.runs[run][1]
    predictor = stored_predictor(card, outputs.model, study.params.compute.device)
    split = split_images(study.images, study.trained_recipe(run), condition)
    tested = predict_test_images(predictor, card, split, study.prepared, condition)
    tested.embedded.write(outputs.seed_folder())
    tested.guard.write(outputs.model)
    for seed in outputs.record.seeds:
        path = outputs.seed_folder(seed) / PREDICTIONS
        predictions = pd.read_parquet(path).assign(pose=tested.predictions["pose"].to_numpy())
        if seed == outputs.record.seeds[0]:
            predictions["enrolled"] = tested.predictions["enrolled"].to_numpy()
        with replacing(path) as draft:
            predictions.to_parquet(draft, index=False)
