"""An episode as it goes into a dataset."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.episodes.recorded import Episode


class Sample(NamedTuple):
    episode: Episode
    states: NDArray[np.float32]
    actions: NDArray[np.float32]

    @property
    def origin(self) -> dict[str, Any]:
        """Travels with the data, so that a scripted or simulated episode is never taken for anything else."""
        episode = self.episode
        known = {"file": episode.path.name, "source": episode.source, "backend": episode.backend}
        judged = {} if episode.success is None else {"success": episode.success}
        return known | judged | {"recovered": episode.recovered}
