"""The validation page: which checks failed, how many subjects are labelled, and how large each group is."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader

from faceparity.files import write_text
from faceparity.reporting.wording import RENDERED
from faceparity.tables.labels import MAX_GROUPS, with_unknown
from faceparity.terms import MIN_SUBJECTS, UNKNOWN

DATA_DOCS = "data-docs.html"


class GroupSize(NamedTuple):
    label: str
    subjects: int
    images: int

    @property
    def is_too_small(self) -> bool:
        return self.subjects < MIN_SUBJECTS and self.label != UNKNOWN


def group_sizes(groups: pd.Series, images: pd.Series) -> list[GroupSize]:
    """`groups` and `images` have each subject's group and number of images. A labelled group may be empty."""
    counts = images.groupby(with_unknown(groups), observed=True).agg(["size", "sum"])
    labels = [*groups.cat.categories[:MAX_GROUPS], *([UNKNOWN] if groups.isna().any() else [])]
    counts = counts.set_axis(counts.index.astype("str")).reindex(labels, fill_value=0)
    return [GroupSize(*row) for row in counts.itertuples()]


def write_validation_page(
    path: Path,
    findings: Sequence[tuple[str, str | None]],
    groups: pd.DataFrame,
    images: pd.Series,
    notes: Sequence[str],
    rendered: bool,
) -> None:
    """A finding is a check, and its problem if it failed."""
    templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)
    page = templates.get_template("validation.html").render(
        findings=findings,
        failures=sum(problem is not None for _, problem in findings),
        subjects=len(images),
        images=images.sum(),
        coverage=groups.notna().mean().to_dict(),
        sizes={name: group_sizes(groups[name], images) for name in groups},
        notes=notes,
        banner=RENDERED if rendered else None,
        smallest=MIN_SUBJECTS,
        data_docs=DATA_DOCS,
    )
    write_text(path, page)
