"""The plan stage."""

from faceparity.datasets.prepared.previous import remember
from faceparity.files import replacing, write_record
from faceparity.study import methods
from faceparity.study.folder import Study
from faceparity.study.plans import preparation_plan, recipe_plan, results_key


def plan(study: Study) -> list[str]:
    remember(study.prepared, study.previous_crops)  # `prepare` may be next.
    plans = {name: recipe_plan(study, name) for name in study.params.recipes}
    with replacing(study.build / "plans") as draft:
        for run, (recipe, _) in study.params.runs.items():
            write_record(draft / f"{run}.json", plans[recipe])
    with replacing(study.build / "inputs") as draft:
        write_record(draft / "prepare.json", preparation_plan(study))
        write_record(draft / "evaluate.json", {"key": results_key(study)})
        write_record(draft / "report.json", {"method": methods.REPORT})
    return []
