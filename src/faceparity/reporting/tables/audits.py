"""Tables that any audit has."""

from collections.abc import Iterator, Sequence

from faceparity.reporting.tables.formats import Row, Table
from faceparity.reporting.views import View
from faceparity.reporting.wording import UNDEFINED, decimal, fold, p_value, percent, span, verdict
from faceparity.results.audits import VerifiedAttribute
from faceparity.results.explanations import Share
from faceparity.results.verdicts import ERROR_NAMES, Finding, Kind


def each_finding(views: Sequence[View]) -> Iterator[tuple[Row, Kind, Finding]]:
    for view in views:
        for name, found in view.audit.attributes.items():
            for kind, finding in found.errors.items():
                yield view.cells | {"Attribute": name, "Errors": ERROR_NAMES[kind]}, kind, finding


def _bound(kind: Kind, bound: float | None) -> str:
    return UNDEFINED if bound is None else f"×{fold(bound)}" if kind == "fmr" else percent(bound)


def _finding_cells(kind: Kind, finding: Finding) -> Row:
    return {
        "Verdict": verdict(finding.verdict),
        "Worst group": finding.worst_group if finding.worst_group and finding.gap else UNDEFINED,
        "Gap (points)": percent(finding.gap),
        "Ratio of errors": fold(finding.ratio),
        "Upper bound": _bound(kind, finding.upper_bound),
        "Pooled upper bound": _bound(kind, finding.pooled_upper_bound),
        "p (Holm)": p_value(finding.p_value),
        "Groups not tested": str(len(finding.untested_groups)),
    }


def share_cells(share: Share) -> Row:
    counts = {"Subjects": str(share.subjects), "Trials": str(share.trials)}
    return counts | {"Pooled": percent(share.rate), "95% interval": span(share.interval)}


def overall(views: Sequence[View]) -> Table:
    rows = [
        view.cells | {"Errors": ERROR_NAMES[kind]} | share_cells(share)
        for view in views
        for kind, share in view.audit.errors.items()
    ]
    return Table.labelled_up_to("Errors", "overall", "Errors over everybody (%)", rows)


def verdicts(views: Sequence[View], name: str = "verdicts", title: str = "The test of each kind of error") -> Table:
    rows = [where | _finding_cells(kind, finding) for where, kind, finding in each_finding(views)]
    return Table.labelled_up_to("Worst group", name, title, rows)


def intersections(views: Sequence[View]) -> Table:
    rows = [
        view.cells | {"Attribute": name} | _finding_cells("recall", found.errors["recall"])
        for view in views
        if view.recall
        for name, found in view.recall.intersections.items()
    ]
    return Table.labelled_up_to("Worst group", "intersections", "Misses at intersections (exploratory)", rows)


def errors(views: Sequence[View], name: str = "errors", title: str = "Errors by group (%)") -> Table:
    rows = [
        where
        | {
            "Group": label,
            "Subjects": str(group.subjects),
            "Trials": str(group.trials),
            "Mean over people": percent(group.mean),
            "95% interval": span(group.mean_interval),
            "Pooled": percent(group.pooled),
        }
        for where, _, finding in each_finding(views)
        for label, group in finding.groups.items()
    ]
    return Table.labelled_up_to("Group", name, title, rows)


def adjustments(views: Sequence[View]) -> Table:
    rows = [
        where
        | {
            "Groups": f"{finding.worst_group} and {finding.reference_group}",
            "Within each": found.by,
            "Gap": percent(found.gap),
            "Adjusted gap": percent(found.adjusted_gap),
            "Accounted for": percent(found.explained),
            "95% interval": span(found.explained_interval),
        }
        for where, _, finding in each_finding(views)
        for found in finding.adjustments
    ]
    return Table.labelled_up_to("Within each", "adjustments", "What other columns account for (points)", rows)


def groups(views: Sequence[View]) -> Table:
    rows = []
    for view in views:
        for name, found in view.recall.attributes.items() if view.recall else ():
            luck = {"Gap SD over seeds": percent(found.seeds.gap_sd)} if found.seeds else {}
            for label, group in found.groups.items():
                cells = {
                    "Attribute": name,
                    "Group": label,
                    "Subjects": str(group.subjects),
                    "Prior (%)": percent(group.prior),
                    "Images": str(group.images),
                    "Recall (%)": percent(group.recall),
                    "95% interval": span(group.recall_interval),
                    "Others named as a member (%)": percent(group.mistaken_rate),
                }
                rows.append(view.cells | cells | luck)
    return Table.labelled_up_to("Group", "groups", "Recall by group", rows)


def each_verified(views: Sequence[View]) -> Iterator[tuple[Row, VerifiedAttribute]]:
    for view in views:
        for name, found in view.verification.attributes.items() if view.verification else ():
            yield view.cells | {"Attribute": name}, found


def verification(views: Sequence[View]) -> Table:
    rows = [
        where
        | {
            "Group": label,
            "Impostor pairs": str(row.impostor_pairs),
            "FMR (%)": percent(row.fmr),
            "FMR interval": span(row.fmr_interval),
            "FNMR (%)": percent(row.fnmr),
            "FNMR interval": span(row.fnmr_interval),
            "EER (%)": percent(row.eer),
        }
        for where, found in each_verified(views)
        for label, row in found.groups.items()
    ]
    return Table.labelled_up_to("Group", "verification", "Verification errors, pooled over pairs", rows)


def differentials(views: Sequence[View]) -> Table:
    rows = []
    for where, found in each_verified(views):
        row = where | {"Verdict": verdict(found.verdict), "Groups that lack a rate": ", ".join(found.groups_left_out)}
        row |= {"FDR": decimal(found.fdr, 5), "GARBE": decimal(found.garbe)}
        for rate, ratios in (("FMR", found.fmr_ratios), ("FNMR", found.fnmr_ratios)):
            row[f"{rate} max/min"] = decimal(ratios.max_over_min, 2)
            row[f"{rate} max/geomean"] = decimal(ratios.max_over_geomean, 2)
        rows.append(row)
    title = "Summaries of the differences in verification errors"
    return Table.labelled_up_to("Groups that lack a rate", "differentials", title, rows)


def search(views: Sequence[View], name: str = "search", title: str = "Searching the gallery (%)") -> Table:
    rows = []
    for view in views:
        found = view.audit.identification
        for attribute, by_group in ({"all": {"all": found.overall}} | found.attributes).items() if found else ():
            for label, rates in by_group.items():
                cells = {
                    "Attribute": attribute,
                    "Group": label,
                    "Probes": str(rates.probes),
                    "Rank-1": percent(rates.rank_1),
                    "Rank-5": percent(rates.rank_5),
                    "FNIR": percent(rates.fnir),
                    "FNIR interval": span(rates.fnir_interval),
                    "FPIR": percent(rates.fpir),
                    "FPIR interval": span(rates.fpir_interval),
                }
                rows.append(view.cells | cells)
    return Table.labelled_up_to("Group", name, title, rows)
