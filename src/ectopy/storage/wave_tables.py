"""waves.csv, intervals.csv, and the median beats from which the intervals are derived."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np

from ectopy.core.waves import BOUNDARIES, IntervalTable, MedianBeats, Waves
from ectopy.storage.csv_columns import Column, read_columns, require_columns, write_columns

_DECIMALS_BY_UNIT = {"s": 4, "mv": 3}
_MEDIAN_FIELDS = [field.name for field in fields(MedianBeats)]
_MINUTE_FIELDS = ("rr_ms", "is_af", "is_dissociated")


def write_wave_table(table: Waves | IntervalTable, path: Path) -> None:
    """Write waves.csv or intervals.csv. The unit in a column's name sets its decimals."""
    write_columns(
        path,
        {
            name: Column(np.asarray(values), _DECIMALS_BY_UNIT.get(name.rpartition("_")[2], 0))
            for name, values in table.get_columns().items()
        },
    )


def read_waves(path: Path) -> Waves:
    """Return the content of waves.csv."""
    table = read_columns(path, {"sample": int})
    require_columns(table, ["sample", *BOUNDARIES], path)
    return Waves(table["sample"].to_numpy(), table.select(BOUNDARIES).to_numpy())


def write_median_beats(table: IntervalTable, path: Path) -> None:
    """Write `table` without loss, as one structured array with a record for each minute."""
    arrays = {
        "start_s": table.edges_s[:-1],
        "end_s": table.edges_s[1:],
        **{name: getattr(table, name) for name in _MINUTE_FIELDS},
        **{name: getattr(table.medians, name) for name in _MEDIAN_FIELDS},
    }
    minutes = np.empty(
        len(table), [(name, array.dtype, array.shape[1:]) for name, array in arrays.items()]
    )
    for name, array in arrays.items():
        minutes[name] = array
    np.save(path, minutes)


def read_median_beats(path: Path, leads: Sequence[str]) -> IntervalTable:
    """Return the table that `write_median_beats` wrote for a recording with `leads`."""
    minutes = np.load(path)
    return IntervalTable(
        leads=tuple(leads),
        edges_s=np.append(minutes["start_s"], minutes["end_s"][-1]),
        medians=MedianBeats(**{name: minutes[name].copy() for name in _MEDIAN_FIELDS}),
        **{name: minutes[name].copy() for name in _MINUTE_FIELDS},
    )
