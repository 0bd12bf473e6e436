"""Short forms of a run's result, for MLflow and DVC."""

from faceparity.files import Json, slug
from faceparity.reporting import findings, tables, wording
from faceparity.reporting.formats import as_markdown
from faceparity.reporting.wording import markdown, percent


def run_metrics(result: Json) -> dict[str, float | None]:
    """Few and regular names, the same for every run. No group's name is in one."""
    metrics = {name: result["overall"][name] for name in ("accuracy", "precision", "recall", "f1")}
    metrics["eer"] = result["verification"]["overall"]["eer"]
    for name, found in result["attributes"].items():
        metrics |= {f"{measure}.{slug(name)}": found[measure] for measure in ("recall_gap", "p_value", "dpd", "eod")}
    return metrics | {f"transfer.{name}": found["accuracy"] for name, found in result["transfer"].items()}


def run_description(result: Json) -> str:
    overall = result["overall"]
    lines = [
        f"Accuracy is {percent(overall['accuracy'])}% on {overall['images']:,} images",
        f"of {overall['subjects']} subjects.",
        *(["The paper's split makes this optimistic."] if wording.is_optimistic(result) else []),
        *([wording.RENDERED] if result["rendered"] else []),
    ]
    sentences = [
        *findings.run_sentences(result),
        *findings.verification_sentences([result]),
        *findings.cautions(result),
    ]
    return " ".join(lines) + "\n\n" + "".join(f"- {markdown(sentence)}\n" for sentence in sentences)


def model_card(result: Json, card: Json, dataset: str) -> str:
    takes = "whole frames" if card["crop"] else "face crops"
    strangers = "names every face as one of them" if card["threshold"] is None else "answers null for other faces"
    return "\n".join(
        [
            f"# faceparity-{markdown(result['run'])}\n",
            f"A `{card['model']}` network that identifies {len(card['subjects'])} people, and {strangers}. It takes "
            f"{result['modality']} {takes}, and was trained on {result['mask']} faces from {markdown(dataset)} at "
            f"{card['size']} pixels. It is for research: nothing here shows how it does on other people or cameras.\n",
            f"Expected calibration error: {percent(result['serving']['calibration_error'])} points.\n",
            run_description(result),
            as_markdown(tables.groups([{"attributes": result["attributes"]}])),
        ]
    )
