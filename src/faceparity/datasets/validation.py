"""Check labels with a Great Expectations suite, and write its Data Docs."""

import html
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import great_expectations as gx
import pandas as pd
from bs4 import BeautifulSoup
from great_expectations import expectations as expect
from great_expectations.data_context.types import base

from faceparity.errors import listing
from faceparity.files import write_text
from faceparity.tables import labels
from faceparity.tables.reading import numbers

# Data Docs load scripts, styles and a tracked logo from the web. These parts go, with the controls that need them.
ONLINE_PARTS = (
    "script, link, style, img, nav, button, footer, .d-print-none, .modal, .col-lg-2, .collapse, a[data-toggle]"
)
OFFLINE_HEAD = """<head>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; }
a { pointer-events: none; color: inherit; text-decoration: none; } h4, h5, h6 { font-size: 1rem; margin: 0; }
table { border-collapse: collapse; margin: .5rem 0; } td, th { border-bottom: 1px solid #ddd; padding: .3rem .8rem; }
th { text-align: left; } .text-success::after { content: "passed"; color: #067647; font-style: normal; }
.text-danger::after { content: "FAILED"; color: #b42318; font-style: normal; font-weight: bold; }
</style>"""


class Check(NamedTuple):
    expectation: expect.Expectation
    advice: str | None  # what to tell the user if the expectation fails


class Finding(NamedTuple):
    check: str
    problem: str | None  # with its fix


@dataclass(frozen=True)
class Rules:
    attributes: Sequence[str]
    min_coverage: float
    age_range: Sequence[float]


def validate(subjects: list[str], rows: pd.DataFrame, rules: Rules, data_docs: Path) -> list[Finding]:
    """Check the label rows of the subjects who have images."""
    table = _subject_table(subjects, rows, rules)
    checks = _checks(subjects, rows, table, rules)
    for number, check in enumerate(checks):
        check.expectation.meta = {"check": number}
    with TemporaryDirectory() as site:
        context = _context(Path(site))
        asset = context.data_sources.add_pandas("study").add_dataframe_asset("subjects")
        suite = context.suites.add(gx.ExpectationSuite("labels", [check.expectation for check in checks]))
        batch = asset.add_batch_definition_whole_dataframe("imaged")
        definition = context.validation_definitions.add(gx.ValidationDefinition(name="labels", data=batch, suite=suite))
        outcome = definition.run(
            batch_parameters={"dataframe": table},
            result_format={"result_format": "SUMMARY", "unexpected_index_column_names": ["subject"]},
        )
        context.build_data_docs()
        (results,) = Path(site, "validations").rglob("*.html")
        write_text(data_docs, _offline(results.read_text(encoding="utf-8")))

    failed = {result.expectation_config.meta["check"] for result in outcome.results if not result.success}
    names = [html.unescape(check.expectation.description) for check in checks]
    return [
        Finding(names[number], (check.advice or names[number]) if number in failed else None)
        for number, check in enumerate(checks)
    ]


def _subject_table(subjects: list[str], rows: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """A row for each imaged subject. Data Docs do not escape cells, so only numbers and escaped IDs go in."""
    first = rows.drop_duplicates("subject").set_index("subject").reindex(subjects).fillna("")
    table = pd.DataFrame({f"{name} label": (first[name] != "").map({True: 1.0}) for name in rules.attributes}, subjects)
    table["label rows"] = rows["subject"].value_counts().reindex(subjects, fill_value=0)
    if labels.has_exact_ages(rows):
        table["age"] = numbers(first["age"]).mask((first["age"] != "") & numbers(first["age"]).isna(), -1)
    return table.set_axis(table.index.map(html.escape)).reset_index(names="subject")


def _checks(subjects: list[str], rows: pd.DataFrame, table: pd.DataFrame, rules: Rules) -> list[Check]:
    two_people = expect.ExpectTableRowCountToBeBetween(min_value=2, description="There are at least two subjects")
    checks = [Check(two_people, f"Only subject {subjects[0]} has images. Import at least two.")]
    if rules.attributes:
        one_row = expect.ExpectColumnValuesToBeInSet(
            column="label rows", value_set=[1], description="Every imaged subject has exactly one label row"
        )
        checks.append(
            Check(one_row, " ".join(filter(None, [labels.unlabelled(rows, subjects), labels.conflicts(rows)])))
        )
    if "age" in table:
        low, high = rules.age_range
        plausible = expect.ExpectColumnValuesToBeBetween(
            column="age", min_value=low, max_value=high, description=f"Ages are from {low:g} to {high:g}"
        )
        checks.append(Check(plausible, labels.implausible_ages(rows, rules.age_range)))
    for name in rules.attributes:
        empty = table["subject"][table[f"{name} label"].isna()].map(html.unescape)
        advice = (
            f"Only {1 - len(empty) / len(table):.1%} of subjects have a label for {name}, under the "
            f"{rules.min_coverage:.0%} required. Fill it in for {listing(empty)}, or lower validate.min_coverage."
        )
        description = f"At least {rules.min_coverage:.0%} of subjects have a label for {name}"
        covered = expect.ExpectColumnValuesToNotBeNull(
            column=f"{name} label", mostly=rules.min_coverage, description=description
        )
        checks.append(Check(covered, advice))
    return checks


def _context(site_folder: Path) -> gx.data_context.AbstractDataContext:
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL)
    site = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(site_folder)},
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(),
        data_docs_sites={"local": site},
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _offline(page: str) -> str:
    document = BeautifulSoup(page, "html.parser")
    for part in document.select(ONLINE_PARTS):
        part.extract()
    return str(document).replace("<head>", OFFLINE_HEAD, 1)
