"""How good a recognizer is for everybody together, and whether that is poor."""

from collections.abc import Iterator, Sequence

from faceparity.errors import listing
from faceparity.reporting.views import View, verification_of
from faceparity.reporting.wording import count, interval_clause, people, percent, slice_name
from faceparity.results.audits import AuditResult, IdentificationAudit
from faceparity.results.studies import RunResult
from faceparity.results.verdicts import ERROR_NAMES, Kind

# Above these overall rates a recognizer is called poor. That is a word of warning, and no part of a verdict.
POOR: dict[Kind, tuple[float, str]] = {
    "fmr": (0.05, "accepts {}% of impostor pairs"),
    "recall": (0.2, "misses {}% of test images"),
    "refusal": (0.2, "refuses {}% of enrolled people's images"),
    "stranger": (0.1, "names {}% of strangers' images"),
    "fnmr": (0.2, "refuses {}% of genuine pairs"),
    "acquisition": (0.2, "acquires no face in {}% of attempts"),
}
MOST_DESCRIBED = 3


def shortfall(result: AuditResult) -> str | None:
    """What makes a recognizer poor, in the first slice where it is."""
    for part in result.slices or [result]:
        rates = {kind: share.rate for kind, share in part.errors.items()}
        if isinstance(part, IdentificationAudit) and part.identification is None:
            rates.pop("fnmr", None)  # A classifier's job is to name people. Its pairs only probe its features.
        if isinstance(result, RunResult):
            rates.setdefault("refusal", result.serving.refused)
        failings = [
            words.format(percent(rates[kind])) for kind, (most, words) in POOR.items() if rates.get(kind, 0) > most
        ]
        if failings:
            return f"it {' and '.join(failings[:2])}" + (f" ({slice_name(part.slice)})" if result.slices else "")
    return None


def quality_sentences(views: Sequence[View], first: View) -> list[str]:
    """`first` in full, and the others in brief."""
    others = [view for view in views if view is not first]
    sentences = list(_in_full(first))
    if first.audit.fault:
        sentences.append(f"It does not work: {first.audit.fault}.")
    elif why := shortfall(first.audit):
        sentences.append(f"That is poor: {why}." if others else "That is poor.")
    return [*sentences, *_in_brief(others), *_heavy_refusals(others, first)]


def _in_brief(others: Sequence[View]) -> list[str]:
    if len(others) < MOST_DESCRIBED:
        return [f"{view.title}: {overall_phrase(view)}." for view in others]
    accuracies = [view.recall.overall.accuracy for view in others if view.recall]
    if len(accuracies) == len(others):
        spread = " to ".join(dict.fromkeys(f"{percent(end(accuracies))}%" for end in (min, max)))
        return [f"In the {len(others)} others, accuracy is {spread}."]
    return [f"{listing((f'{view.title}: {overall_phrase(view)}' for view in others), 3, '; ')}."]


def overall_phrase(view: View) -> str:
    if view.recall:
        return f"accuracy {percent(view.recall.overall.accuracy)}%"
    rates = view.audit.errors.items()
    return ", ".join(f"{ERROR_NAMES[kind]} {percent(share.rate)}%" for kind, share in rates if kind in ("fmr", "fnmr"))


def _in_full(view: View) -> Iterator[str]:
    audit, errors = view.audit, view.audit.errors
    subject = view.cells.get("Run") or view.cells.get("Recognizer") or "The recognizer"
    subject += f" ({slice_name(audit.slice)})" if audit.slice else ""
    if misses := errors.get("recall"):
        right = audit.overall.accuracy if isinstance(audit, IdentificationAudit) else 1 - misses.rate
        interval = interval_clause([1 - end for end in reversed(misses.interval)])
        tried = f"{count(misses.trials, 'test image')} of {people(misses.subjects)}"
        yield f"{subject} names the right person in {percent(right)}% of {tried} ({interval})."
        subject = "It"
    if view.run:
        yield from _served(view.run, audit)
        if view.run.is_optimistic:
            yield "The paper's split makes that optimistic."
    clauses = []
    if "fmr" in errors:
        clauses.append(f"accepts {percent(errors['fmr'].rate)}% of impostor pairs (the false match rate, FMR)")
    if "fnmr" in errors:
        clauses.append(f"refuses {percent(errors['fnmr'].rate)}% of genuine pairs (the false non-match rate, FNMR)")
    if clauses:
        verification = verification_of(audit)
        among = f", among {people(verification.overall.subjects)}" if verification and not misses else ""
        yield f"{subject} {' and '.join(clauses)}{among}."
    if (lost := errors.get("acquisition")) and lost.rate:
        yield f"It acquires no face in {percent(lost.rate)}% of attempts."


def _served(run: RunResult, audit: AuditResult) -> Iterator[str]:
    refusals, named = audit.errors.get("refusal"), audit.errors.get("stranger")
    refused = refusals.rate if refusals else run.serving.refused
    refuses = f"refuses {percent(refused)}% of enrolled people's images"
    if named:
        yield f"As served, it {refuses} and names {percent(named.rate)}% of strangers' images."
    elif refused:
        yield f"As served, it {refuses}."


def _heavy_refusals(views: Sequence[View], first: View) -> list[str]:
    """A high accuracy says little of a model whose server withholds its answers."""
    runs = {view.run.run: view.run for view in views if view.run and view.run is not first.run}
    heavy = [
        f"{percent(run.serving.refused)}% in {name} (accuracy {percent(run.overall.accuracy)}%)"
        for name, run in runs.items()
        if run.serving.refused > POOR["refusal"][0]
    ]
    return [f"Enrolled people's images are often refused as served: {listing(heavy, 3)}."] if heavy else []
