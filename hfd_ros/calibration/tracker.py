"""One camera's misalignment, kept up to date: it changes only on strong evidence."""

from collections import deque

import numpy as np

from hfd_ros.calibration.evidence import FAR
from hfd_ros.calibration.observation import TURN, Observation
from hfd_ros.calibration.search import NOTHING, Estimate, estimate
from hfd_ros.compute.allocator import return_free_memory
from hfd_ros.compute.arrays import Float64

MAX_CORRECTION_DEG = 3.0
_TOLERANCE_DEG = 0.15  # of that limit, for the estimate's own error
# A well calibrated rig is estimated up to about 0.2 degrees off. A correction in force is followed more closely.
_MIN_NEW_DEG, _MIN_CHANGE_DEG, _RELEASE_DEG = 0.25, 0.12, 0.18
_SIGMAS, _PROOF = 3, 7.0  # the second is a prominence
_SAME_PEAK_DEG = 0.6
_WIDE_EVERY = 4  # updates that find nothing


class Tracker:
    def __init__(self, window: int) -> None:
        self.observations: deque[Observation] = deque(maxlen=window)
        self.latest = NOTHING
        self.proved: Estimate | None = None  # a misalignment that matters
        self._fruitless = 0

    @property
    def too_far(self) -> bool:
        return self.proved is not None and self.proved.angle_deg > MAX_CORRECTION_DEG + _TOLERANCE_DEG

    def confirms(self) -> bool:
        """Whether the observations show beyond doubt that the extrinsic is right."""
        self.latest = found = estimate(self.observations)
        return found.aims and _size_deg(np.abs(found.values[TURN]) + found.sigmas[TURN].clip(max=0.2)) < _MIN_NEW_DEG

    def update(self, thorough: bool = False) -> None:
        """The wide search, which is ten times the work, is for what is new, and now and then when nothing is found."""
        found = estimate(self.observations)
        self._fruitless = 0 if found.aims else self._fruitless + 1
        if self._is_news(found) or (not found.aims and (thorough or self._fruitless % _WIDE_EVERY == 0)):
            wide = estimate(self.observations, FAR)  # a near peak may be a ridge of a far one
            return_free_memory()  # some 50 MB, which a node would else keep for good
            same = (
                found.settled.sum() > wide.settled.sum() and _size_deg(wide.peak_deg - found.peak_deg) < _SAME_PEAK_DEG
            )
            found = found if same and wide.prominence >= _PROOF <= found.prominence else wide
            if self._is_news(found) and found.prominence >= _PROOF:
                values = np.where(found.settled, found.values, (self.proved or NOTHING).values)
                self.proved = found._replace(values=values) if _size_deg(values[TURN]) >= _RELEASE_DEG else None
        self.latest = found

    def _is_news(self, found: Estimate) -> bool:
        change = ((found.values - (self.proved or NOTHING).values) * found.settled)[TURN]
        significant = (np.abs(change) > _SIGMAS * found.sigmas[TURN]).any()
        return bool(significant and _size_deg(change) >= (_MIN_CHANGE_DEG if self.proved else _MIN_NEW_DEG))


def _size_deg(turn_deg: Float64) -> float:
    """Roll moves an image about half as far as pitch or yaw does."""
    return float(np.linalg.norm(turn_deg * [1, 1, 0.5]))
