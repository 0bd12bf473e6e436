"""Short forms of a run's result, for MLflow and DVC."""

from faceparity.files import slug
from faceparity.reporting import wording
from faceparity.reporting.tables.audits import errors
from faceparity.reporting.tables.formats import as_markdown
from faceparity.reporting.verdicts import audit_sentences, headline
from faceparity.reporting.views import View
from faceparity.reporting.wording import markdown, percent
from faceparity.results.studies import RunResult
from faceparity.serving.card import ModelCard


def run_metrics(result: RunResult) -> dict[str, float | None]:
    """Few and regular names, the same for every run. No group's name is in one."""
    metrics: dict[str, float | None] = result.overall.model_dump(include={"accuracy", "precision", "recall", "f1"})
    if result.verification:
        metrics |= result.verification.overall.model_dump(include={"eer", "fmr", "fnmr"})
    if result.identification:
        metrics |= result.identification.overall.model_dump(include={"rank_5", "fnir"})
    for name, found in result.attributes.items():
        measures = found.model_dump(include={"recall_gap", "p_value", "dpd", "eod"})
        if false_matches := found.errors.get("fmr"):
            measures |= {"fmr_ratio": false_matches.ratio, "fmr_p_value": false_matches.p_value}
        metrics |= {f"{measure}.{slug(name)}": value for measure, value in measures.items()}
    return metrics | {f"transfer.{name}": found.accuracy for name, found in result.transfer.items()}


def run_description(result: RunResult) -> str:
    overall = result.overall
    lines = [
        headline([result]),
        f"Accuracy is {percent(overall.accuracy)}% on {overall.images:,} images of {overall.subjects} subjects.",
        *(["The paper's split makes this optimistic."] if result.is_optimistic else []),
        *([wording.RENDERED] if result.rendered else []),
    ]
    return markdown(" ".join(lines)) + "\n\n" + "".join(f"- {markdown(line)}\n" for line in audit_sentences(result))


def model_card(result: RunResult, card: ModelCard, dataset: str) -> str:
    takes = "whole frames" if card.crop else "face crops"
    strangers = "names every face as one of them" if card.threshold is None else "answers null for other faces"
    faces = f"{result.mask} faces from {markdown(dataset)}"
    if result.is_pretrained:
        kind, made = (
            "recognizer with a gallery",
            f"holds a vector of each of {result.overall.training_images:,} {faces}",
        )
    else:
        kind, made = "network", f"was trained on {faces} at {card.size} pixels"
    return "\n".join(
        [
            f"# faceparity-{markdown(result.run)}\n",
            f"A `{card.model}` {kind} that identifies {len(card.subjects)} people, and {strangers}. It takes "
            f"{result.modality} {takes}, and {made}. It is for research: nothing here shows how it does on other "
            "people or cameras.\n",
            f"Expected calibration error: {percent(result.serving.calibration_error)} points.\n",
            run_description(result),
            as_markdown(errors([View(result.run, {}, result)])),
        ]
    )
