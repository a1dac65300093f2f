"""Tabulate the rate, the intervals and the axes beside the recording device's own values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

from ectopy.core.summary import Summary
from ectopy.core.waves import AXES, Cause
from ectopy.core.wording import format_list

# For each key: its title, and its unit as it follows the number.
MEASUREMENTS = {
    "heart_rate_bpm": ("Rate", " bpm"),
    "p_ms": ("P", " ms"),
    "pr_ms": ("PR", " ms"),
    "qrs_ms": ("QRS", " ms"),
    "qt_ms": ("QT", " ms"),
    "qtc_ms": ("QTc Fridericia", " ms"),
    "qtc_bazett_ms": ("QTc Bazett", " ms"),
    "p_axis_deg": ("P axis", "°"),
    "qrs_axis_deg": ("QRS axis", "°"),
    "t_axis_deg": ("T axis", "°"),
}


@dataclass(frozen=True)
class Measurement:
    title: str
    unit: str
    value: float | None
    device_value: float | None


@dataclass(frozen=True)
class MeasurementTable:
    """The columns of the table, and the notes under it."""

    columns: list[Measurement]
    has_device_values: bool
    notes: list[str]


def tabulate_measurements(summary: Summary) -> MeasurementTable | None:
    """Return None if neither ectopy nor the device measured anything."""
    intervals, device = summary.get("intervals"), summary.get("device", {})
    if not intervals or (intervals["qrs_ms"] is None and not device.keys() - {"date"}):
        return None
    rate = {"heart_rate_bpm": summary["heart_rate"]["mean_bpm"]}
    values = cast(Mapping[str, float | None], {**intervals, **rate})
    device_values = cast(Mapping[str, float], device)
    has_limb_leads = intervals["causes"].get("qrs_axis_deg") != Cause.NO_LIMB_LEADS.name.lower()
    keys = [key for key in MEASUREMENTS if has_limb_leads or key not in AXES or key in device]
    columns = [Measurement(*MEASUREMENTS[key], values[key], device_values.get(key)) for key in keys]
    if "qtc_ms" in device:
        # The device's correction formula is unknown, so its value gets a column of its own.
        position = keys.index("qtc_ms")
        columns[position] = replace(columns[position], device_value=None)
        columns.insert(position, Measurement("QTc device", " ms", None, device["qtc_ms"]))

    titles_by_reason: dict[str, list[str]] = {}
    for key in filter(intervals["reasons"].__contains__, keys):
        titles_by_reason.setdefault(intervals["reasons"][key], []).append(MEASUREMENTS[key][0])
    notes = [f"{format_list(titles)}: {reason}." for reason, titles in titles_by_reason.items()]
    if "classification" in device:
        notes.append(f"The device's own classification: {device['classification']}.")
    return MeasurementTable(columns, any(key in device for key in keys), notes)
