"""A result as Markdown for MLflow: a run's description, a model's page and its card.

They name no subject: MLflow keeps descriptions in its database, and `forget` looks for people only in artifacts.
"""

import re
from typing import Any, TypeVar

from faceparity.reporting import wording
from faceparity.reporting.answers.leading import answer
from faceparity.reporting.tables.audits import errors
from faceparity.reporting.tables.formats import Row, Table, as_markdown
from faceparity.reporting.verdicts import audit_sentences, headline
from faceparity.reporting.views import views_of
from faceparity.reporting.wording import decimal, markdown, percent, span
from faceparity.results.audits import AuditResult, IdentificationAudit, VerificationAudit
from faceparity.results.base import Interval
from faceparity.results.studies import Decisions, RunResult
from faceparity.serving.card import ModelCard

Audited = TypeVar("Audited", bound=AuditResult)
# MLflow has room for 8,000 and 5,000 characters.
LONGEST_RUN_DESCRIPTION, LONGEST_MODEL_PAGE = 7900, 4900
UNNAMED = {"top_subject": "named in result.json", "worst_subjects": []}
BIOMETRIC = "biometric data, and it goes wherever the model goes: to a server, a container or a download."
PARITY = (
    "The demographic parity difference (DPD) and equalized odds difference (EOD) **are not gaps between groups**. "
    "They treat each person as a task of their own, so they rise with accuracy: a flawless recognizer has an EOD of 1. "
    "No verdict uses them. The gap is `recall_gap`, the best group's recall minus the worst's."
)
SERVING = """\
### Serve it

Run this in the study's folder, or with `MLFLOW_TRACKING_URI` set to its server.

```sh
mlflow models serve --env-manager local --port 5001 \\
  -m {uri}
```

### What to send

Send {images}, as base64 text in `inputs`. Beside `inputs`, `"params": {{"box": [x0, y0, x1, y1]}}` says where the \
face is, and `"params": {{"cropped": true}}` takes each image whole.

```sh
printf '{{"inputs": ["%s"]}}' "$(base64 < face.png | tr -d '\\n')" |
  curl --header 'Content-Type: application/json' --data-binary @- \\
    http://127.0.0.1:5001/invocations
```

Each answer has `subject` and `confidence`, the likeliest `candidates`, the `box` that was used and the number of \
`faces` seen. `subject` is null for {refused}. An image that cannot be used gets a 400 that says why.
"""


def run_description(result: AuditResult) -> str:
    overview, *rest = _audit_sections(result)
    if isinstance(result, IdentificationAudit) and result.attributes:  # MLflow folds all but the first lines.
        overview += " Below are the findings, precision, recall and F1 by group, and what DPD and EOD mean."
    return _fitted([overview, *rest], LONGEST_RUN_DESCRIPTION)


def model_page(result: RunResult, card: ModelCard, dataset: str, uri: str) -> str:
    refused = "an image that is not a face" + ("" if card.threshold is None else ", and for a stranger")
    serving = SERVING.format(uri=uri, images=_images_taken(card), refused=refused)
    opening = f"**{markdown(result.run)}.** {_overview(result)}"
    sections = [opening, serving, "### What it is", *_model_sections(result, card, dataset), *_as_served(result)]
    return _fitted(sections, LONGEST_MODEL_PAGE)


def model_card(result: RunResult, card: ModelCard, dataset: str) -> str:
    by_group = errors(views_of([result]))
    sections = [f"# {markdown(result.run)}", *_model_sections(result, card, dataset), *_audit_sections(result)]
    return _joined([*sections, *_table(by_group)])


def _audit_sections(result: AuditResult) -> list[str]:
    findings = [f"- {_text(line)}" for line in audit_sentences(_without_names(result))]
    sections = [_overview(result), *findings]
    if isinstance(result, IdentificationAudit) and result.attributes:
        sections += _table(_scores_by_group(result))
        sections += [f"### DPD and EOD\n\n{PARITY}", _cells(_parity(result))]
    if isinstance(result, VerificationAudit):
        sections += _table(errors(views_of([result])))
    return sections + (_as_served(result) if isinstance(result, RunResult) else [])


def _overview(result: AuditResult) -> str:
    lines = [headline([result])]
    if isinstance(result, IdentificationAudit):
        overall = result.overall
        tested = f"{overall.images:,} images of {overall.subjects:,} subjects"
        lines.append(f"Accuracy is {percent(overall.accuracy)}% on {tested}.")
    else:
        lines += answer(views_of([result])).how_good
    if isinstance(result, RunResult):
        lines += ["The paper's split makes this optimistic."] * result.is_optimistic
        lines += [wording.RENDERED] * result.rendered
    return _text(" ".join(lines))


def _model_sections(result: RunResult, card: ModelCard, dataset: str) -> list[str]:
    strangers = "names every face as one of them" if card.threshold is None else "answers null for other faces"
    faces = f"{result.mask} faces from {_text(dataset)}"
    if result.is_pretrained:
        kind, made = "recognizer", f"holds a vector of each of {result.overall.training_images:,} {faces}"
        privacy = f"**Its gallery is {BIOMETRIC}**"
    else:
        kind, made = "network", f"was trained on {faces} at {card.size} pixels"
        privacy = f"**Like a gallery, what its weights hold of these people is {BIOMETRIC}**"
    about = (
        f"This `{card.model}` {kind} identifies {len(card.subjects):,} people, and {strangers}. It takes "
        f"{_images_taken(card)}, and {made}. It is for research: nothing here shows how it does on other people or "
        "cameras."
    )
    return [about, privacy]


def _as_served(result: RunResult) -> list[str]:
    serving = result.serving
    strangers = (
        "The share of strangers that it names was not measured."
        if serving.strangers_named is None
        else f"It names {percent(serving.strangers_named)}% of strangers' images."
    )
    overall = (
        f"### As served\n\nThe model refuses {percent(serving.refused)}% of enrolled people's test images. {strangers} "
        f"Its expected calibration error is {percent(serving.calibration_error)} points."
    )
    rows = [
        {"Attribute": name, "Group": label} | _decision_cells(decisions)
        for name, groups in serving.attributes.items()
        for label, decisions in groups.items()
    ]
    by_group = Table.labelled_up_to("Group", "served", "As served", rows)
    return [overall, *([_cells(by_group)] if rows else [])]


def _decision_cells(decisions: Decisions) -> Row:
    return {
        "Enrolled people refused (%)": _share(decisions.refused, decisions.refused_interval),
        "Strangers named (%)": _share(decisions.strangers_named, decisions.strangers_named_interval),
    }


def _share(rate: float | None, interval: Interval | None) -> str:
    return percent(rate) + (f" {span(interval)}" if interval else "")


def _images_taken(card: ModelCard) -> str:
    return f"{card.modality} {'frames with a face in them' if card.crop else 'face crops'}"


def _scores_by_group(result: IdentificationAudit) -> Table:
    rows = [
        {
            "Attribute": name,
            "Group": label,
            "Subjects": f"{group.subjects:,}",
            "Precision": percent(group.precision),
            "Recall": percent(group.recall),
            "95% interval": span(group.recall_interval),
            "F1": percent(group.f1),
        }
        for name, found in result.attributes.items()
        for label, group in found.groups.items()
    ]
    return Table.labelled_up_to("Group", "scores", "Precision, recall and F1 by group (%)", rows)


def _parity(result: IdentificationAudit) -> Table:
    rows = [
        {
            "Attribute": name,
            "Recall gap (points)": percent(found.recall_gap),
            "DPD": decimal(found.dpd),
            "EOD": decimal(found.eod),
        }
        for name, found in result.attributes.items()
    ]
    return Table.labelled_up_to("Attribute", "parity", "DPD and EOD", rows)


def _table(table: Table) -> list[str]:
    return [f"### {table.title}\n\n{_cells(table)}"] if table.rows else []


def _cells(table: Table) -> str:
    """MLflow draws a table with no space between its columns, or after it."""
    header, rule, *rows = _inert(as_markdown(table)).splitlines()
    header, *rows = (line.replace(" |", "&emsp; |") for line in (header, *rows))
    return "\n".join([header, rule, *rows, "", "&nbsp;"])


def _fitted(sections: list[str], longest: int) -> str:
    """Those that there is room for, giving the earlier ones the first claim."""
    kept: list[str] = []
    for section in sections:
        if len(_joined([*kept, section])) <= longest:
            kept.append(section)
    rest = ["What does not fit this page is among the run's artifacts."] * (len(kept) < len(sections))
    return _joined([*kept, *rest])


def _joined(sections: list[str]) -> str:
    return "\n\n".join(section.strip() for section in sections) + "\n"


def _text(text: str) -> str:
    return _inert(markdown(text))


def _inert(escaped: str) -> str:
    """MLflow's Markdown also makes links of addresses and mentions, and emoji of `:words:`. It has no `\\$`."""
    return re.sub(r"\\\$|[@#]|:(?=\S)|(?<=www)\.", lambda match: f"&#{ord(match[0][-1])};", escaped)


def _without_names(result: Audited) -> Audited:
    def blanked(value: Any) -> Any:
        if isinstance(value, list):
            return [blanked(item) for item in value]
        if not isinstance(value, dict):
            return value
        return {key: UNNAMED[key] if key in UNNAMED and item else blanked(item) for key, item in value.items()}

    return type(result).model_validate(blanked(result.model_dump()))  # type: ignore[return-value]
