"""The report's tables, from results."""

from collections.abc import Iterator, Sequence

from faceparity.files import Json
from faceparity.reporting.findings import mitigation_outcome
from faceparity.reporting.formats import Table
from faceparity.reporting.wording import (
    UNDEFINED,
    condition,
    decimal,
    p_value,
    percent,
    run_name,
    signed,
    span,
    verdict,
)

SCORES = {"precision": "Precision", "recall": "Recall", "f1": "F1"}


def _attributes(results: Sequence[Json], family: str = "attributes") -> Iterator[tuple[dict[str, str], Json]]:
    """Each attribute's result, with the cells that name it."""
    for result in results:
        for name, found in result[family].items():
            yield ({"Run": run_name(result)} if "run" in result else {}) | {"Attribute": name}, found


def _table(name: str, title: str, rows: list[dict[str, str]], last_label: str) -> Table:
    return Table(name, title, rows, list(rows[0]).index(last_label) + 1 if rows else 0)


def verdicts(results: Sequence[Json], family: str = "attributes") -> Table:
    rows = [
        where
        | {
            "Verdict": verdict(found["verdict"]),
            "Worst group": found["worst_group"] or UNDEFINED,
            "Gap (points)": percent(found["recall_gap"]),
            "Upper bound": percent(found["gap_upper_bound"]),
            "Ratio": decimal(found["recall_ratio"], 2),
            "p (Holm)": p_value(found["p_value"]),
            "Groups not tested": str(len(found["untested_groups"]) + len(found.get("empty_groups", []))),
            "More subjects needed": str(found["more_subjects_needed"] or ""),
        }
        | ({"Gap SD over seeds": percent(found["seeds"]["gap_sd"])} if found.get("seeds") else {})
        for where, found in _attributes(results, family)
    ]
    if family == "attributes":
        return _table("verdicts", "Recall gaps and verdicts", rows, "Worst group")
    return _table("intersections", "Intersections (exploratory)", rows, "Worst group")


def groups(results: Sequence[Json]) -> Table:
    rows = [
        where
        | {"Group": label, "Subjects": str(row["subjects"]), "Prior (%)": percent(row["prior"])}
        | {
            "Images": str(row["images"]),
            "Recall (%)": percent(row["recall"]),
            "95% interval": span(row["recall_interval"]),
        }
        | {"Others named as a member (%)": percent(row["mistaken_rate"], 3)}
        for where, found in _attributes(results)
        for label, row in found["groups"].items()
    ]
    return _table("groups", "Recall by group", rows, "Group")


def paper_table_2(results: Sequence[Json]) -> Table:
    rows: dict[tuple[str, str, str], dict[str, str]] = {}
    for result in results:
        sections = {name: found["groups"] for name, found in result["attributes"].items()}
        for name, found in (sections | {"exact age": result.get("exact_ages", {})}).items():
            for label, scores in found.items():
                names = ({"Recipe": result["recipe"]} if "run" in result else {}) | {"Attribute": name, "Group": label}
                row = rows.setdefault((result.get("recipe", ""), name, label), names)
                prefix = f"{result['modality']} {result['mask']} " if "run" in result else ""
                row |= {prefix + title: percent(scores[score]) for score, title in SCORES.items()}
    return _table("table2", "The paper's Table 2: precision, recall and F1 by group (%)", list(rows.values()), "Group")


def paper_table_3(results: Sequence[Json], random_guess: Json | None) -> Table:
    named = [(run_name(result), result) for result in results] + (
        [("random guess", random_guess)] if random_guess else []
    )
    rows = [
        {"Run": name}
        | {title: percent(result["overall"][score], 2) for score, title in SCORES.items()}
        | {
            f"{measure.upper()} {attribute}": percent(found[measure], 2)
            for measure in ("dpd", "eod")
            for attribute, found in result["attributes"].items()
        }
        for name, result in named
    ]
    return _table("table3", "The paper's Table 3: performance, DPD and EOD (%)", rows, "Run")


def _change_cells(name: str, change: Json) -> dict[str, str]:
    return {
        name: f"{percent(change['before'])} to {percent(change['after'])}",
        f"{name} change": f"{signed(change['change'])} {span(change['interval'])}",
    }


def comparisons(found: Sequence[Json]) -> Table:
    rows = [
        {
            "Before": item["before"],
            "After": item["after"],
            "Attribute": name,
            "Groups": f"{gap['ahead']} over {gap['behind']}",
        }
        | _change_cells("Gap", gap["gap"])
        | {"p (Holm)": p_value(gap["p_value"])}
        for item in found
        if item["kind"] != "mitigation"
        for name, gap in item["attributes"].items()
    ]
    return _table("comparisons", "Paired changes in recall gaps (points)", rows, "Groups")


def mitigations(found: Sequence[Json]) -> Table:
    rows = [
        {"Run": item["after"], "Group behind": f"{name} {gap['behind']}", "Outcome": mitigation_outcome(item, name)}
        | _change_cells("Its recall", gap["worst_group_recall"])
        | _change_cells("Gap", gap["gap"])
        | {"Accuracy": " to ".join(map(percent, item["accuracy"]))}
        for item in found
        if item["kind"] == "mitigation"
        for name, gap in item["attributes"].items()
    ]
    return _table("mitigation", "Mitigation, paired over subjects and seeds (%)", rows, "Outcome")


def transfer(results: Sequence[Json]) -> Table:
    rows = [
        {"Recipe": result["recipe"], "Trained on": condition(result)}
        | {f"Tested on {name}": percent(found["accuracy"]) for name, found in result["transfer"].items()}
        for result in results
    ]
    return _table("transfer", "Accuracy on each condition's test images (%)", rows, "Trained on")


def verification(results: Sequence[Json]) -> Table:
    rows = [
        where
        | {"Group": label, "Impostor pairs": str(row["impostor_pairs"])}
        | {"FMR (%)": "too few pairs" if row["fmr"] is None else percent(row["fmr"], 3)}
        | {"FMR interval": span(row["fmr_interval"], 3), "FNMR (%)": percent(row["fnmr"])}
        | {"FNMR interval": span(row["fnmr_interval"]), "EER (%)": percent(row["eer"])}
        for where, found in _attributes(results)
        for label, row in found["groups"].items()
    ]
    return _table("verification", "Verification errors at the shared threshold", rows, "Group")


def differentials(results: Sequence[Json]) -> Table:
    rows = [
        where
        | {"Verdict": verdict(found["verdict"]), "Groups left out": ", ".join(found["groups_left_out"])}
        | {"FDR": decimal(found["fdr"]), "GARBE": decimal(found["garbe"])}
        | {
            f"{rate.upper()} max/{name}": decimal(found[f"{rate}_ratios"][f"max_over_{name}"], 2)
            for rate in ("fmr", "fnmr")
            for name in ("min", "geomean")
        }
        for where, found in _attributes(results)
    ]
    return _table("differentials", "Summaries of the differences in verification errors", rows, "Groups left out")


def census(study: Json, results: Sequence[Json]) -> Table:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for row in study["census"]:
        name, label = row["attribute"], row["group"]
        untested = max(result["untested_subjects"]["by_group"][name].get(label, 0) for result in results)
        start = {
            "Attribute": name,
            "Group": label,
            "Subjects": str(row["subjects"]),
            "Most untested in a run": str(untested),
        }
        no_face = f" ({row['no_face'] / row['images']:.1%} no face)" if row["no_face"] else ""
        rows.setdefault((name, label), start)[f"Lost, {row['condition']}"] = (
            f"{row['lost']} of {row['images']}{no_face}"
        )
    return _table("census", "Subjects, and images lost, by group", list(rows.values()), "Group")
