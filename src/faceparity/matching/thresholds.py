"""Where to cut scores for a wanted rate of false matches."""

import numpy as np

from faceparity.terms import MIN_EXPECTED_ERRORS


def allowed_errors(trials: int, rate: float) -> int | None:
    """The most errors within this rate. None where the trials are too few to support it."""
    return None if trials * rate < MIN_EXPECTED_ERRORS else int(trials * rate)


def cut_above(impostor_scores: np.ndarray, allowed: int) -> float:
    """The lowest threshold that at most `allowed` of the scores reach. The highest `allowed` + 1 are enough."""
    place = len(impostor_scores) - 1 - allowed
    highest_refused = np.partition(impostor_scores, place)[place]
    return float(np.nextafter(highest_refused, np.inf))
