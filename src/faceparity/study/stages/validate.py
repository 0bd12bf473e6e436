"""The validate stage."""

import pandas as pd

from faceparity.datasets import validation
from faceparity.datasets.duplicates import copies
from faceparity.datasets.manifest import conditions_of
from faceparity.datasets.prepared.census import census
from faceparity.errors import InputError, listing
from faceparity.files import write_record
from faceparity.study.folder import Study
from faceparity.tables.labels import attribute_names, rows_of
from faceparity.tables.subjects import in_order
from faceparity.tables.writing import write_csv
from faceparity.terms import MIN_SUBJECTS, UNKNOWN


def validate(study: Study) -> list[str]:
    params, manifest, labels = study.params, study.manifest, study.labels
    subjects = in_order(manifest["subject"])
    attributes = attribute_names(labels, params.labels.attributes) if params.labels.attributes else []
    rules = validation.Rules(attributes, params.validation.min_coverage, params.validation.age_range)
    docs = study.reports / "validation"
    if problems := validation.validate(manifest, rows_of(labels, subjects, attributes), rules, docs):
        where = "Labels are in data/subjects.csv; the full results are in reports/validation/index.html."
        raise InputError("\n".join(["Validation failed.", *(f"- {problem}" for problem in problems), where]))

    groups = study.groups(subjects)
    counts = census(manifest.assign(condition=conditions_of(manifest), lost=""), groups)
    write_csv(docs / "counts.csv", counts.drop(columns=["lost", "no_face", "several_faces"]))
    write_record(study.build / "validated", {})

    lines = [f"Validated {len(subjects):,} subjects and {len(manifest):,} images (counts: reports/validation)."]
    lines += [f"  {name}: {_sizes(groups[name])}" for name in groups]
    if repeats := int(copies(manifest).sum()):
        lines.append(f"  {repeats:,} pictures repeat another of their trial. They will be left out, and counted.")
    return lines


def _sizes(groups: pd.Series) -> str:
    sizes = groups.value_counts(sort=False)
    named = [f"{label} {size}{' (too small to test)' * (size < MIN_SUBJECTS)}" for label, size in sizes.items()]
    return listing([*named, *([f"{UNKNOWN} {groups.isna().sum()}"] if groups.isna().any() else [])], 20)
