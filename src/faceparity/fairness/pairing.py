"""Score pairs of a run's embeddings, for verification."""

import numpy as np

from faceparity.fairness.verification import Pairs


def score_pairs(features: np.ndarray, subjects: np.ndarray, trials: np.ndarray) -> Pairs:
    """Cosine similarity of all pairs. Genuine pairs cross trials, for each subject who has more than one."""
    unit = features / np.maximum(np.linalg.norm(features, axis=1, keepdims=True), 1e-12)
    first, second = np.triu_indices(len(unit), 1)
    genuine, crossing = subjects[first] == subjects[second], trials[first] != trials[second]
    has_crossing = np.bincount(subjects[first[genuine & crossing]], minlength=subjects.max() + 1) > 0
    pairs = Pairs(subjects[first], subjects[second], (unit @ unit.T)[first, second].astype(float))
    return pairs.where(~genuine | crossing | ~has_crossing[pairs.first])
