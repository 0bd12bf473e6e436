"""The validate stage."""

import pandas as pd

from faceparity.datasets import validation
from faceparity.datasets.duplicates import copies, misfiled
from faceparity.datasets.manifest import conditions_of
from faceparity.datasets.originals import IMAGES, archive_path, checksums, member_name
from faceparity.datasets.prepared.census import census
from faceparity.errors import InputError, listing
from faceparity.files import remove, write_record
from faceparity.reporting.validation import DATA_DOCS, group_sizes, write_validation_page
from faceparity.study.folder import Study
from faceparity.tables.labels import as_groups, attribute_names, rows_of
from faceparity.tables.subjects import in_order
from faceparity.tables.writing import write_csv


def validate(study: Study) -> list[str]:
    params, manifest, labels = study.params, study.manifest, study.labels
    subjects = in_order(manifest["subject"])
    attributes = attribute_names(labels, params.labels.attributes) if params.labels.attributes else []
    rows = rows_of(labels, subjects, attributes)
    rules = validation.Rules(attributes, params.validation.min_coverage, params.validation.age_range)
    docs = study.reports / "validation"
    remove(docs)
    findings = validation.validate(subjects, rows, rules, docs / DATA_DOCS)
    problems = [finding.problem for finding in findings if finding.problem]

    if problems:  # The page still shows the groups as far as the labels tell them.
        groups = as_groups(rows.drop_duplicates("subject"), params.labels.age_edges).reindex(subjects)
    else:
        groups = study.groups(subjects)
    images = manifest["subject"].value_counts().reindex(subjects)
    notes = _repeats(manifest)
    write_validation_page(docs / "index.html", findings, groups, images, notes, study.dataset()["rendered"])
    if problems:
        where = "Labels are in data/subjects.csv; the full results are in reports/validation/index.html."
        raise InputError("\n".join(["Validation failed.", *(f"- {problem}" for problem in problems), where]))

    counts = census(manifest.assign(condition=conditions_of(manifest), lost=""), groups)
    write_csv(docs / "counts.csv", counts.drop(columns=["lost", "no_face", "several_faces"]))
    write_record(study.build / "validated", {})
    lines = [f"Validated {len(subjects):,} subjects and {len(manifest):,} images (reports/validation/index.html)."]
    lines += [f"  {name}: {_sizes(groups[name], images)}" for name in groups]
    return lines + [f"  {note}" for note in (*notes, *_left_behind(study))]


def _sizes(groups: pd.Series, images: pd.Series) -> str:
    sizes = group_sizes(groups, images)
    return listing((f"{size.label} {size.subjects}{' (too small to test)' * size.is_too_small}" for size in sizes), 20)


def _repeats(manifest: pd.DataFrame) -> list[str]:
    notes, twins = [], misfiled(manifest)
    if len(twins):
        notes.append(
            f"{len(twins):,} images show a picture that is filed under two subjects or trials: "
            f"{listing(twins.unique(), 3, '; ')}. They will be left out and counted, unless the wrong rows are deleted "
            "from data/manifest.csv."
        )
    if repeats := int(copies(manifest.drop(twins.index)).sum()):
        notes.append(f"{repeats:,} pictures repeat another of their trial. They will be left out, and counted.")
    return notes


def _left_behind(study: Study) -> list[str]:
    """Deleting a person's rows takes them out of the results, and erases nothing."""
    manifest = study.manifest
    in_use = {archive_path(study.data, subject) for subject in manifest["subject"].unique()}
    others = sorted(set((study.data / IMAGES).glob("*.zip")) - in_use)
    listed = set(map(member_name, manifest["path"], manifest["digest"])) if others else set()
    names = [archive.stem for archive in others if listed.isdisjoint(checksums(archive))]
    if not names:
        return []
    return [
        f"Not in data/manifest.csv, but their photographs and earlier models are still stored: {listing(names)}. "
        f"To erase those, run `faceparity forget {names[0]}`."
    ]
