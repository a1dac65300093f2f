"""`ectopy info`."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from ectopy.cli.options import (
    FsOption,
    JsonOption,
    LeadsOption,
    PathsArgument,
    UnitOption,
    parse_lead_names,
)
from ectopy.cli.output import print_error, print_json
from ectopy.core.errors import EctopyError, sanitize_text

if TYPE_CHECKING:
    from ectopy.core.recording import Recording


def run_info(
    paths: PathsArgument,
    fs: FsOption = None,
    leads: LeadsOption = None,
    unit: UnitOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how a file is read, and all that is inferred, without analysing it."""
    from ectopy.formats import discover_recordings, read

    discovery = discover_recordings(paths)
    results: list[dict[str, object]] = []
    for path in discovery.recordings:
        try:
            recording = read(path, fs=fs, leads=parse_lead_names(leads), unit=unit)
        except EctopyError as error:
            print_error(str(error))
            results.append({"file": str(path), "error": str(error)})
            continue
        results.append({"file": str(path), "error": None, **_describe_recording(recording)})
        if not as_json:
            typer.echo(_format_recording(path, recording))
    for path, reason in discovery.skipped:
        typer.echo(sanitize_text(f"skipped: {path}: {reason}."), err=True)
    if as_json:
        print_json(results)
    if any(result["error"] for result in results):
        raise typer.Exit(1)


def _describe_recording(recording: "Recording") -> dict[str, object]:
    return {
        "fs": recording.fs,
        "leads": recording.leads,
        "samples": recording.n_samples,
        "duration_s": recording.duration_s,
        "calibrated": recording.calibrated,
        "start": recording.start and recording.start.isoformat(),
        "assumptions": recording.assumptions,
        "device_measurements": recording.device_measurements,
    }


def _format_recording(path: Path, recording: "Recording") -> str:
    from ectopy.core.wording import format_duration

    rows = [
        ("rate", f"{recording.fs:g} Hz"),
        ("leads", ", ".join(recording.leads)),
        ("duration", f"{format_duration(recording.duration_s)} ({recording.n_samples:,} samples)"),
        ("unit", "mV" if recording.calibrated else "uncalibrated"),
        ("start", recording.start.isoformat() if recording.start else "not stated"),
    ]
    if measurements := recording.device_measurements:
        values = (f"{key} {value}".removesuffix(".0") for key, value in measurements.items())
        rows.append(("device", ", ".join(values)))
    rows += [("assumed", sentence) for sentence in recording.assumptions]
    return "\n".join([sanitize_text(str(path)), *(f"  {name:9} {value}" for name, value in rows)])
