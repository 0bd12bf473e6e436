"""The train stage."""

from faceparity.study.folder import Study
from faceparity.study.recipes import PretrainedRecipe


def train(study: Study, run: str) -> list[str]:
    recipe = study.recipe_of(run)
    if isinstance(recipe, PretrainedRecipe):
        from faceparity.study.runs.enrolling import enrol

        return enrol(study, run, recipe)
    from faceparity.study.runs.training import train_run  # Only a recipe that trains loads torch.

    return train_run(study, run)
