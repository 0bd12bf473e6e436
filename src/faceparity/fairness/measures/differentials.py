"""One-number summaries of how much verification errors differ between groups."""

from collections.abc import Sequence

import numpy as np

from faceparity.results.audits import Differentials, Ratios, VerificationRates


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


def ratios(rates: Sequence[float]) -> Ratios:
    """Max/min and max/geometric mean. 1 means equal rates; with a zero rate both are undefined."""
    if len(rates) < 2:
        return Ratios(undefined="fewer than two groups have this rate")
    if min(rates) == 0:
        return Ratios(undefined="a group's rate is zero")
    geomean = np.exp(np.log(rates).mean())
    return Ratios(max_over_min=max(rates) / min(rates), max_over_geomean=max(rates) / geomean)


def differentials(groups: dict[str, VerificationRates]) -> Differentials:
    """Each rate is summarised over every group that has it, so a group that lacks one keeps the other."""
    fmr = [row.fmr for row in groups.values() if row.fmr is not None]
    fnmr = [row.fnmr for row in groups.values() if row.fnmr is not None]
    comparable = len(fmr) > 1 and len(fnmr) > 1
    return Differentials(
        fdr=fdr(fmr, fnmr) if comparable else None,
        garbe=garbe(fmr, fnmr) if comparable else None,
        fmr_ratios=ratios(fmr),
        fnmr_ratios=ratios(fnmr),
        groups_left_out=[label for label, row in groups.items() if row.fmr is None or row.fnmr is None],
    )
