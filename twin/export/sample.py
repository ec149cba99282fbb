"""An episode as it goes into a dataset."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twin.episodes.learning import Rows
from twin.episodes.recorded import Episode


class Sample(NamedTuple):
    episode: Episode
    rows: Rows  # Those of the episode that it keeps, rising.
    states: NDArray[np.float32]
    actions: NDArray[np.float32]

    @property
    def origin(self) -> dict[str, Any]:
        """Travels with the data, so that a scripted or simulated episode is never taken for anything else."""
        episode = self.episode
        origin = {
            "folder": episode.path.absolute().parent.name.encode(errors="replace").decode(),
            "file": episode.path.name,
            "first_row": int(self.rows[0]),
            "last_row": int(self.rows[-1]),
            "source": episode.source,
            "input": episode.input,
            "backend": episode.backend,
            "emulated": episode.emulated,
            "success": episode.success,
            "mark": episode.facts.mark and episode.facts.mark.value,
            "end_reason": episode.facts.end_reason and episode.facts.end_reason.value,
            "recovered": episode.recovered,
        }
        return {name: value for name, value in origin.items() if value is not None}
