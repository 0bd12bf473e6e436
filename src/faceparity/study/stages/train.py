"""The train stage."""

from collections.abc import Iterator

from faceparity.study.folder import Study
from faceparity.study.linking import share_crops_with_dvc
from faceparity.study.plans import is_current
from faceparity.study.recipes import PretrainedRecipe
from faceparity.study.tools import dvc


def train(study: Study, run: str) -> list[str]:
    recipe = study.recipe_of(run)
    share_crops_with_dvc(study)
    if isinstance(recipe, PretrainedRecipe):
        from faceparity.study.runs.enrolling import enrol

        return enrol(study, run, recipe)
    from faceparity.study.runs.training import train_run  # Only a recipe that trains loads torch.

    return train_run(study, run)


def train_all(study: Study) -> Iterator[str]:
    """Make every run that is out of date in this one process, where DVC would load torch again for each."""
    waiting = [run for run in study.params.runs if not is_current(study, run)]
    for run in waiting:
        yield from train(study, run)
    if waiting:
        dvc(study.root, "commit", "--force", "--quiet", *(f"train@{run}" for run in study.params.runs))
