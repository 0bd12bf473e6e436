"""Say in plain sentences what the results show, and how sure that is."""

from collections.abc import Iterator, Sequence
from statistics import mean

from faceparity.errors import listing
from faceparity.fairness.intervals import ALPHA
from faceparity.fairness.verdicts import DISPARITY, INCONCLUSIVE, MIN_SUBJECTS, WITHIN_TOLERANCE
from faceparity.files import Json
from faceparity.reporting import wording
from faceparity.reporting.wording import count, p_clause, percent, signed
from faceparity.terms import UNKNOWN

QUESTIONS = {"mask": ("A mask", "modality"), "spectrum": ("Thermal in place of visual", "mask")}


def attribute_sentence(name: str, found: Json, tolerance: float) -> str:
    if "fmr_verdict" in found:
        return (
            f"{name}: {wording.verdict(found['verdict'])} (false matches: {wording.verdict(found['fmr_verdict'])}; "
            f"false non-matches: {wording.verdict(found['fnmr_verdict'])}, {p_clause(found['fnmr_p_value'])})."
        )
    start = f"{name}: {wording.verdict(found['verdict'])}."
    if found["recall_gap"] is None:
        return f"{start} Fewer than two groups have the five subjects that a test needs."
    if found["verdict"] == WITHIN_TOLERANCE:
        bound = percent(found["gap_upper_bound"])
        return f"{start} The gap is at most {bound} points, under the {percent(tolerance)} allowed."
    sentence = f"{start} {_gap(found)}"
    if found["untested_groups"]:
        sentence += f" Too small to test: {listing(found['untested_groups'], 5)}."
    if found["more_subjects_needed"]:
        sentence += f" About {found['more_subjects_needed']:,} more subjects would settle it."
    return sentence


def _gap(found: Json) -> str:
    worst, best = found["worst_group"], found["best_group"]
    return (
        f"Recall is {percent(found['groups'][worst]['recall'])}% for {worst} and "
        f"{percent(found['groups'][best]['recall'])}% for {best} ({p_clause(found['p_value'])})."
    )


def run_sentences(result: Json) -> list[str]:
    return [attribute_sentence(name, found, result["tolerance"]) for name, found in result["attributes"].items()]


def cautions(result: Json) -> list[str]:
    return [
        f"{' and '.join(found['attributes']).capitalize()} go together among these subjects "
        f"(Cramér's V {found['cramers_v']:.2f}), so a gap in one may belong to the other."
        for found in result.get("confounding", [])
    ]


def headline(results: Sequence[Json]) -> str:
    verdicts = [(name, found["verdict"]) for result in results for name, found in result["attributes"].items()]
    if unfair := list(dict.fromkeys(name for name, verdict in verdicts if verdict == DISPARITY)):
        runs = sum(any(found["verdict"] == DISPARITY for found in result["attributes"].values()) for result in results)
        where = f" in {runs} of {count(len(results), 'run')}" if len(results) > 1 else ""
        return f"A disparity by {' and '.join(unfair)} was found{where}."
    if unfair := list(_verification_disparities(results)):
        return f"Recall shows no disparity, but verification errors differ by {' and '.join(unfair)}."
    if all(verdict == WITHIN_TOLERANCE for _, verdict in verdicts):
        return f"Every gap is shown to be under {percent(results[0]['tolerance'])} points."
    return "No disparity was found, but the evidence is too thin to call the recognizer fair."


def _verification_disparities(results: Sequence[Json]) -> dict[str, list[Json]]:
    """For each attribute, the runs whose embeddings show a disparity in verification."""
    runs: dict[str, list[Json]] = {}
    for result in results:
        for name, found in result.get("verification", {}).get("attributes", {}).items():
            if found["verdict"] == DISPARITY:
                runs.setdefault(name, []).append(result)
    return runs


def verification_sentences(results: Sequence[Json]) -> Iterator[str]:
    for name, runs in _verification_disparities(results).items():
        found = runs[0]["verification"]["attributes"][name]
        rate, title = ("fmr", "false match") if found["fmr_verdict"] == DISPARITY else ("fnmr", "false non-match")
        rates = {
            label: group[rate]
            for label, group in found["groups"].items()
            if group[rate] is not None and group["subjects"] >= MIN_SUBJECTS and label != UNKNOWN
        }
        best, *_, worst = sorted(rates, key=rates.__getitem__)
        yield (
            f"Verification has a disparity by {name} in {len(runs)} of {count(len(results), 'run')}. "
            f"In {runs[0]['run']} the {title} rate is {percent(rates[worst], 2)}% for {worst} "
            f"and {percent(rates[best], 2)}% for {best}."
        )


def study_sentences(results: Sequence[Json], study: Json) -> list[str]:
    results = wording.leading_first(results)
    return [
        *_disparities(results),
        *chance_caution(results),
        *verification_sentences(results),
        *_open_questions(results),
        *_changes(results, study["comparisons"]),
        *(mitigation_sentence(found) for found in study["comparisons"] if found["kind"] == "mitigation"),
        *cautions(results[0]),
        *omissions(study),
    ]


def _disparities(results: Sequence[Json]) -> Iterator[str]:
    """One sentence for each group that is failed, led by the first run that fails it."""
    failed: dict[tuple[str, str], list[Json]] = {}
    for result in results:
        for name, found in result["attributes"].items():
            if found["verdict"] == DISPARITY:
                failed.setdefault((name, found["worst_group"]), []).append(result)
    for (name, _), runs in failed.items():
        others = f" The same group is behind in {count(len(runs) - 1, 'other run')}." if len(runs) > 1 else ""
        yield f"{runs[0]['run']} has a disparity by {name}. {_gap(runs[0]['attributes'][name])}{others}"


def chance_caution(results: Sequence[Json]) -> list[str]:
    """Verdicts are corrected within a run. Say so if none of the disparities would survive correcting over runs."""
    verdicts = [found for result in results for found in result["attributes"].values()]
    p_values = [found["p_value"] for found in verdicts if found["verdict"] == DISPARITY]
    if not p_values or min(p_values) * len(results) <= ALPHA:
        return []
    return [f"This may be chance: no disparity survives a correction for looking at {len(results)} runs."]


def _open_questions(results: Sequence[Json]) -> Iterator[str]:
    verdicts = [found for result in results for found in result["attributes"].values()]
    if undecided := [found for found in verdicts if found["verdict"] == INCONCLUSIVE]:
        sentence = (
            f"{len(undecided)} of {count(len(verdicts), 'recall verdict')} are inconclusive, which does not mean fair."
        )
        if needed := sorted(filter(None, (found["more_subjects_needed"] for found in undecided))):
            sentence += f" A typical one would take about {needed[len(needed) // 2]:,} more subjects to settle."
        yield sentence


def _change_phrase(change: Json, where: str) -> str:
    low, high = map(signed, change["interval"])
    return f"{signed(change['change'])} points ({where}; 95% interval {low} to {high})"


def _changes(results: Sequence[Json], comparisons: Sequence[Json]) -> Iterator[str]:
    runs, lead = {result["run"]: result for result in results}, results[0]["recipe"]
    for kind, (question, held_fixed) in QUESTIONS.items():
        if found := [item for item in comparisons if item["kind"] == kind and runs[item["before"]]["recipe"] == lead]:
            sizes = [_change_phrase(item["recall"], runs[item["before"]][held_fixed]) for item in found]
            gaps = [(name, gap["p_value"]) for item in found for name, gap in item["attributes"].items()]
            moved = dict.fromkeys(name for name, p_value in gaps if p_value * len(found) <= ALPHA)
            effect = f"It changes the gap by {' and '.join(moved)}" if moved else "It is not shown to change any gap"
            yield f"{question} moves the recall of {lead} by {' and '.join(sizes)}. {effect}."
    if splits := [item for item in comparisons if item["kind"] == "split"]:
        change = mean(item["recall"]["change"] for item in splits)
        paper, trial = (runs[splits[0][side]]["overall"]["training_images"] for side in ("before", "after"))
        unlike = f", but it trains on {trial:,} images where the paper's has {paper:,}" if paper != trial else ""
        yield f"Against the paper's split, the trial split moves recall by {signed(change)} points{unlike}."


def mitigation_outcome(comparison: Json, attribute: str) -> str:
    """What a mitigation did, counting only the changes whose intervals exclude zero."""
    found = comparison["attributes"][attribute]
    gap = found["gap"]
    if gap["interval"][0] <= 0 <= gap["interval"][1]:
        effects = ["has no clear effect on the gap"]
    elif gap["before"] * gap["after"] < 0:
        effects = ["reverses the gap"]
    else:
        effects = ["narrows the gap" if abs(gap["after"]) < abs(gap["before"]) else "widens the gap"]
    for name, change in (("the group behind", found["worst_group_recall"]), ("overall recall", comparison["recall"])):
        low, high = change["interval"]
        effects += [f"harms {name}"] if high < 0 else [f"helps {name}"] if low > 0 else []
    return ", ".join(effects)


def mitigation_sentence(comparison: Json) -> str:
    attributes = comparison["attributes"]
    if not attributes:
        return f"{comparison['after']} cannot be judged: no attribute has two groups large enough to test."
    name = min(attributes, key=lambda name: attributes[name]["p_value"])
    gap = attributes[name]["gap"]
    return (
        f"{comparison['after']} {mitigation_outcome(comparison, name)} ({name} gap {percent(gap['before'])} to "
        f"{percent(gap['after'])} points; overall recall {signed(comparison['recall']['change'])})."
    )


def omissions(study: Json) -> Iterator[str]:
    for reason in dict.fromkeys(study["left_out"].values()):
        yield f"Left out {listing((run for run, why in study['left_out'].items() if why == reason), 4)}: {reason}."
    rows = [row for row in study["census"] if row["attribute"] == study["census"][0]["attribute"]]
    if lost := sum(row["lost"] for row in rows):
        total = sum(row["images"] for row in rows)
        yield f"{lost:,} of {total:,} images were unusable; the report counts them by group."
    if study["untested_subjects"]:
        yield f"Some runs have no test image of these subjects: {listing(study['untested_subjects'])}."
    if study["absent_conditions"]:
        yield f"This study has no {' or '.join(study['absent_conditions'])} condition."
