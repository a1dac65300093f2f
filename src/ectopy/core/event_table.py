"""The events of an analysis, as a tuple that converts to a data frame."""

import numpy as np

from ectopy.core.dataframes import DataFrame, FrameLibrary, build_dataframe
from ectopy.core.events import Event


class EventTable(tuple[Event, ...]):
    """A tuple of events in time order."""

    __slots__ = ()

    def to_dataframe(self, library: FrameLibrary | None = None) -> DataFrame:
        """Return one row per event, with the fields of `Event` and `duration_s`.

        `library` is "pandas" or "polars"; by default pandas if it is installed.
        """
        start_s = np.array([event.start_s for event in self], float)
        end_s = np.array([event.end_s for event in self], float)
        columns = {
            "kind": np.array([event.kind for event in self], str),
            "start_s": start_s,
            "end_s": end_s,
            "duration_s": end_s - start_s,
            "rate_bpm": np.array([event.rate_bpm for event in self], float),
            "cause": np.array([event.cause for event in self], str),
            "reason": np.array([event.reason for event in self], str),
        }
        return build_dataframe(columns, library)
