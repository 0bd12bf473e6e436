"""Plans: what a stage depends on that DVC cannot see, or sees too coarsely."""

from pathlib import Path

from faceparity.datasets import store
from faceparity.files import Json, file_key, folder_key, key_of, read_record
from faceparity.recognizers.pretrained import files_key
from faceparity.study import methods
from faceparity.study.folder import Study
from faceparity.study.recipes import PretrainedRecipe
from faceparity.study.runs.outputs import RunOutputs
from faceparity.tables.subjects import in_order


def recipe_plan(study: Study, name: str) -> Json:
    """Labels are in it only if the recipe balances by them, so that correcting one retrains nothing else."""
    recipe = study.params.recipes[name]
    if isinstance(recipe, PretrainedRecipe):
        files = files_key(study.spec(recipe))
        return {"recipe": recipe.model_dump(), "seed": study.params.seed, "method": methods.EMBED, "files": files}
    plan: Json = {"recipe": recipe.model_dump(), "seed": study.params.seed, "method": methods.TRAIN}
    if not recipe.fine_tunes:
        del plan["recipe"]["backbone"]
    elif (folder := study.file(Path(recipe.backbone))).is_dir():
        plan["backbone_files"] = folder_key(folder)
    if recipe.balance_by:
        groups = study.groups(in_order(study.manifest["subject"]), [recipe.balance_by])
        plan["groups"] = groups.iloc[:, 0].cat.remove_unused_categories().cat.codes.to_dict()
    return plan


def preparation_plan(study: Study) -> Json:
    return {"method": methods.PREPARE, "detector": study.detector.key}


def results_key(study: Study) -> str:
    """A digest of all that a verdict depends on, by which a gate knows that it is current."""
    params = study.params.model_dump(include={"seed", "conditions", "labels", "prepare", "evaluate"})
    tables = [file_key(study.data / name) for name in (store.MANIFEST, store.SUBJECTS, store.DESCRIPTION)]
    recipes = {name: recipe_plan(study, name) for name in study.params.recipes}
    return key_of(methods.EVALUATE, params, tables, recipes, preparation_plan(study))


def run_key(study: Study, run: str, plan: Json) -> str:
    """Names a run's checkpoints and its MLflow run."""
    return key_of(run, plan, read_record(study.prepared / "prepared.json")["key"])


def is_current(study: Study, run: str) -> bool:
    """Whether the stored run was made from today's plan and crops."""
    stored = RunOutputs(study.run_folder(run))
    key = run_key(study, run, recipe_plan(study, study.params.runs[run][0]))
    return stored.record_path.exists() and stored.record.key == key
