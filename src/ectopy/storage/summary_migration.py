"""Add the keys that format version 2 introduced to the totals of a version 1 summary."""

from typing import Any

from ectopy.findings.dominant_rhythm import build_rhythm

_NEW_HRV_FIGURES = ("mean_nn_ms", "vlf_ms2", "lf_hf")
_NOT_STORED = "was not computed by the version that stored this result"


def migrate_totals(summary: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of a version 1 `summary` in which each new total is None or empty.

    Stored values are unchanged. Event kinds that version 1 did not examine stay absent from
    `events` and `episodes`, so no sentence reports them as not found.
    """
    hrv = summary["hrv"]
    return {
        "longest_unread": None,
        **summary,
        "start_s": 0.0,
        "isolated_beats": None,
        "rhythm": build_rhythm(),
        "superseded": {},
        "possible_asystole": None,
        "episodes": {
            kind: totals
            and {
                **totals,
                "rate_bpm": None,
                "causes": [],
                "longest": totals["longest"] | {"rate_bpm": None},
            }
            for kind, totals in summary["episodes"].items()
        },
        "hrv": {
            **hrv,
            **dict.fromkeys(("excluded_count", "used_share", *_NEW_HRV_FIGURES)),
            "withheld": hrv["withheld"] | dict.fromkeys(_NEW_HRV_FIGURES, _NOT_STORED),
        },
        "hourly": [hour | {"episodes_s": None} for hour in summary["hourly"]],
    }
