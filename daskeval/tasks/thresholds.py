"""What binary and multilabel tasks share: a score that reaches a threshold predicts its class."""

import numpy as np

from daskeval.compiled import pooled
from daskeval.tasks.classification import Classification, in_unit_interval
from daskeval.tasks.profile import Profile
from daskeval.tasks.task import Model, Reading

NO_THRESHOLD = "some scores lie outside [0, 1], so 0.5 is no threshold; give --threshold, --logits or --prediction"
_OTHER_SCALE = "the scores are on another scale than --threshold and the other model's; give all models' on one"


class Thresholded(Classification, kw_only=True):
    """A task in which a class is predicted wherever its score is high enough."""

    threshold: float | None = None

    def threshold_of(self, model: Model) -> float | None:
        """The score from which this model predicts a positive, or None if it does so in another way."""
        if model.prediction:
            return None
        if self.threshold is not None:
            return self.threshold
        return 0.0 if self.logits else 0.5

    def unreadable(self, model: Model, reading: Reading, profile: Profile, rows: int) -> str | None:
        if reading != "classes" or self.threshold_of(model) is None:
            return super().unreadable(model, reading, profile, rows)
        if self.logits:
            return self._not_logits(model, profile, rows)
        if self.threshold is None:
            return None if in_unit_interval(model, profile) else NO_THRESHOLD
        scales = {in_unit_interval(each, profile) for each in self.models if self.threshold_of(each) is not None}
        fits_threshold = in_unit_interval(model, profile) == (0 <= self.threshold <= 1)
        return _OTHER_SCALE if len(scales) > 1 and not fits_threshold else None


def reaches(scores: np.ndarray, threshold: float, out: np.ndarray | None = None) -> np.ndarray:
    """1 where a score is at least the threshold, and 0 elsewhere, as uint8."""
    out = pooled(scores.shape, np.uint8) if out is None else out
    with np.errstate(over="ignore"):  # NumPy rounds the threshold to the scores' type
        np.greater_equal(scores, threshold, out=out.view(bool))
    return out
