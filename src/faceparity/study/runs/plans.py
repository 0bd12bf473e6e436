"""A run's plan: everything but the pixels that its training depends on."""

from pathlib import Path

from faceparity.files import Json, folder_key, key_of, read_record
from faceparity.study.folder import Study
from faceparity.tables.subjects import in_order


def recipe_plan(study: Study, name: str) -> Json:
    """Labels are in it only if the recipe balances by them, so that correcting one retrains nothing else."""
    recipe = study.params.recipes[name]
    plan: Json = {"recipe": recipe.model_dump(), "seed": study.params.seed}
    if recipe.model != "strong":
        del plan["recipe"]["backbone"]
    elif Path(recipe.backbone).is_dir():
        plan["backbone_files"] = folder_key(Path(recipe.backbone))
    if recipe.balance_by:
        groups = study.groups(in_order(study.manifest()["subject"]), [recipe.balance_by])
        plan["groups"] = groups.iloc[:, 0].cat.codes.to_dict()
    return plan


def run_key(study: Study, run: str, plan: Json) -> str:
    """Names a run's checkpoints and its MLflow run."""
    return key_of(run, plan, read_record(study.prepared / "prepared.json")["key"])
