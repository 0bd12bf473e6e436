"""One-number summaries of how much verification errors differ between groups."""

from collections.abc import Sequence

import numpy as np

from faceparity.files import Json


def fdr(fmr: Sequence[float], fnmr: Sequence[float], alpha: float = 0.5) -> float:
    """Fairness discrepancy rate: 1 − [α (max − min FMR) + (1 − α)(max − min FNMR)]. 1 means equal rates."""
    return float(1 - alpha * np.ptp(fmr) - (1 - alpha) * np.ptp(fnmr))


def garbe(fmr: Sequence[float], fnmr: Sequence[float], alpha: float = 0.5) -> float:
    """Gini aggregation rate for biometric equitability: α G(FMR) + (1 − α) G(FNMR). 0 means equal rates."""
    return alpha * gini(fmr) + (1 - alpha) * gini(fnmr)


def gini(rates: Sequence[float]) -> float:
    """Σᵢ Σⱼ |xᵢ − xⱼ| / (2 n (n − 1) mean x), and 0 where all rates are 0."""
    total = np.abs(np.subtract.outer(rates, rates)).sum()
    return float(total / (2 * len(rates) * (len(rates) - 1) * np.mean(rates))) if total else 0.0


def ratios(rates: Sequence[float]) -> Json:
    """Max/min and max/geometric mean. 1 means equal rates; with a zero rate both are undefined."""
    if len(rates) < 2 or min(rates) == 0:
        reason = "fewer than two groups have this rate" if len(rates) < 2 else "a group's rate is zero"
        return {"max_over_min": None, "max_over_geomean": None, "undefined": reason}
    geomean = np.exp(np.log(rates).mean())
    return {"max_over_min": max(rates) / min(rates), "max_over_geomean": max(rates) / geomean, "undefined": None}


def differentials(groups: dict[str, Json]) -> Json:
    """Summaries over the groups that have both rates, naming those that do not."""
    rated = {label: row for label, row in groups.items() if row["fmr"] is not None and row["fnmr"] is not None}
    fmr, fnmr = ([row[rate] for row in rated.values()] for rate in ("fmr", "fnmr"))
    return {
        "fdr": fdr(fmr, fnmr) if len(rated) > 1 else None,
        "garbe": garbe(fmr, fnmr) if len(rated) > 1 else None,
        "fmr_ratios": ratios(fmr),
        "fnmr_ratios": ratios(fnmr),
        "groups_left_out": [label for label in groups if label not in rated],
    }
