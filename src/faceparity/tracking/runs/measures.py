"""A result's numbers and verdicts, as MLflow's metrics and tags: few and regular names, none with a group's in it."""

from faceparity.files import slug
from faceparity.results.audits import AuditResult, IdentificationAudit, IdentifiedAttribute, VerificationAudit
from faceparity.results.studies import RunResult
from faceparity.results.verdicts import worst_verdict

Metrics = dict[str, float | None]
NO_LABELS = "none: no labels"
# Compare shows metrics by name alone, and in this order it sets each of these just above the measure that it explains.
FLAWLESS_EOD = "eod of a flawless recognizer"
PARITY_NOTES = {
    "about.dpd": "Not a gap: it rises with accuracy. Compare recall_gap. DPD is the demographic parity difference.",
    "about.eod": "Not a gap: 1 is flawless. Compare recall_gap. EOD is the equalized odds difference.",
}


def metrics_of(result: AuditResult) -> Metrics:
    metrics: Metrics = {}
    if isinstance(result, IdentificationAudit):
        metrics |= result.overall.model_dump(include={"accuracy", "precision", "recall", "f1"})
    if verification := result if isinstance(result, VerificationAudit) else result.verification:
        metrics |= verification.overall.model_dump(include={"eer", "fmr", "fnmr"})
    if result.identification:
        metrics |= result.identification.overall.model_dump(include={"rank_5", "fnir"})
    for name, found in result.attributes.items():
        measures = found.model_dump(include={"recall_gap", "p_value", "dpd", "eod"})
        if false_matches := found.errors.get("fmr"):
            measures |= {"fmr_ratio": false_matches.ratio, "fmr_p_value": false_matches.p_value}
        metrics |= {f"{measure}.{slug(name)}": value for measure, value in measures.items()}
    if _has_parity_measures(result):
        metrics[FLAWLESS_EOD] = 1.0  # by its definition
    if isinstance(result, RunResult):
        metrics |= result.serving.model_dump(include={"refused", "strangers_named"})
        metrics |= {f"transfer.{name}": found.accuracy for name, found in result.transfer.items()}
    return metrics


def tags_of(result: AuditResult) -> dict[str, str]:
    verdicts = {f"verdict.{slug(name)}": found.verdict for name, found in result.attributes.items()}
    tags = {"verdict": worst_verdict(verdicts.values()) if verdicts else NO_LABELS, "tolerance": str(result.tolerance)}
    return tags | verdicts | (PARITY_NOTES if _has_parity_measures(result) else {})


def _has_parity_measures(result: AuditResult) -> bool:
    return any(isinstance(found, IdentifiedAttribute) and found.eod is not None for found in result.attributes.values())
