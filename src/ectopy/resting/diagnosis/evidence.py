"""The measurements and leads that a reader can check against each of the model's statements."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ectopy.core.leads import STANDARD_LEADS
from ectopy.core.standard_leads import format_leads
from ectopy.resting.diagnosis.measurements import Measurements
from ectopy.resting.diagnosis.statements import INFERIOR, STATEMENTS, UPRIGHT, Group, Statement

MIN_Q_MS, MIN_Q_MV = 20, 0.05
MAX_SMALL_R_MV = 0.2
MIN_ST_DEPRESSION_MV, MIN_ST_ELEVATION_MV = 0.05, 0.1
MIN_T_INVERSION_MV, MAX_LOW_T_MV = 0.05, 0.1


class Evidence(NamedTuple):
    text: str
    leads: tuple[str, ...] = ()


def describe_values(label: str, values: Mapping[str, float]) -> Evidence:
    """Describe amplitudes by lead, as ``ST elevation 0.12 to 0.25 mV in II, III, aVF``."""
    low, high = min(map(abs, values.values())), max(map(abs, values.values()))
    amount = f"{high:.2f}" if low == high else f"{low:.2f} to {high:.2f}"
    return Evidence(f"{label} {amount} mV in {format_leads(values)}", tuple(values))


def join_evidence(*parts: Evidence) -> Evidence:
    """Join `parts`, with all their leads in the standard order."""
    leads = {lead for part in parts for lead in part.leads}
    return Evidence(
        "; ".join(part.text for part in parts), tuple(filter(leads.__contains__, STANDARD_LEADS))
    )


def collect_evidence(code: str, measurements: Measurements) -> Evidence:
    """Return the evidence for a statement of the model. It is empty if no measurement fits."""
    statement = STATEMENTS[code]
    return join_evidence(*_DESCRIBERS[statement.group](statement, measurements))


def _describe_interval(label: str, value_ms: float | None) -> Iterator[Evidence]:
    if value_ms is not None:
        yield Evidence(f"{label} {value_ms:.0f} ms")


def _describe_any(label: str, values: Mapping[str, float]) -> Iterator[Evidence]:
    if values:
        yield describe_values(label, values)


def _describe_axis(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    if measured.qrs_axis_deg is not None:
        yield Evidence(f"QRS axis {measured.qrs_axis_deg:.0f}°", statement.leads)


def _describe_fascicle(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    yield from _describe_axis(statement, measured)
    leads = INFERIOR if statement is STATEMENTS["LAFB"] else ("I", "aVL")
    yield from _describe_any("S", measured.select_values("s_mv", leads, bool))


def _describe_bundle(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    yield from _describe_interval("QRS", measured.qrs_ms)
    if statement in (STATEMENTS["CRBBB"], STATEMENTS["IRBBB"]):
        yield from _describe_any("R", measured.select_values("r_mv", ["V1"], bool))
        yield from _describe_any("S", measured.select_values("s_mv", ["I", "V6"], bool))
    elif statement in (STATEMENTS["CLBBB"], STATEMENTS["ILBBB"]):
        yield from _describe_any("R", measured.select_values("r_mv", ["I", "V6"], bool))
        yield from _describe_any("S or QS", _measure_depths(measured, "V1"))


def _describe_pre_excitation(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    yield from _describe_interval("PR", measured.pr_ms)
    yield from _describe_interval("QRS", measured.qrs_ms)


def _describe_atrium(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    if statement is STATEMENTS["LAO/LAE"]:
        yield from _describe_interval("P duration", measured.p_ms)
    yield from _describe_any("P", measured.select_values("p_mv", ["II"]))


def _describe_left_hypertrophy(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    if heights := measured.select_values("r_mv", ["V5", "V6"]):
        lead = max(heights, key=heights.__getitem__)
        total_mv = _measure_depths(measured, "V1")["V1"] + heights[lead]
        yield Evidence(f"S in V1 + R in {lead} {total_mv:.2f} mV", ("V1", lead))
    yield from _describe_any("R", measured.select_values("r_mv", ["aVL"]))


def _describe_right_hypertrophy(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    yield from _describe_any("R", measured.select_values("r_mv", ["V1"]))
    yield from _describe_any("S", measured.select_values("s_mv", ["V6"]))
    yield from _describe_axis(statement, measured)


def _describe_infarct(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    leads = [lead for lead in statement.leads if lead != "aVR"]
    durations = measured.select_values("q_ms", leads, lambda q_ms: q_ms >= MIN_Q_MS)
    q_waves = measured.select_values("q_mv", durations, lambda q_mv: q_mv >= MIN_Q_MV)
    yield from _describe_any("Q or QS", q_waves)
    heights = measured.select_values("r_mv", (lead for lead in leads if lead not in q_waves))
    small = {lead: r_mv for lead, r_mv in heights.items() if r_mv <= MAX_SMALL_R_MV}
    yield from _describe_any("R only" if small else "R", small or ({} if q_waves else heights))
    upright = (lead for lead in leads if lead in UPRIGHT)
    inverted = measured.select_values("t_mv", upright, lambda t_mv: t_mv <= -MAX_LOW_T_MV)
    yield from _describe_any("T inversion", inverted)


def _describe_st_t(statement: Statement, measured: Measurements) -> Iterator[Evidence]:
    select, leads = measured.select_values, statement.leads
    depressed = select("st_mv", leads, lambda st_mv: st_mv <= -MIN_ST_DEPRESSION_MV)
    inverted = select("t_mv", leads, lambda t_mv: t_mv <= -MIN_T_INVERSION_MV)
    low = select("t_mv", leads, lambda t_mv: -MIN_T_INVERSION_MV < t_mv <= MAX_LOW_T_MV)
    if statement is STATEMENTS["ANEUR"]:
        elevated = select("st_mv", leads, lambda st_mv: st_mv >= MIN_ST_ELEVATION_MV)
        yield from _describe_any("ST elevation", elevated)
    yield from _describe_any("ST depression", depressed)
    yield from _describe_any("T inversion", inverted)
    yield from _describe_any("T only", low)
    if not (depressed or inverted or low) and (heights := select("t_mv", leads)):
        lead = min(heights, key=heights.__getitem__)
        yield describe_values("lowest T", {lead: heights[lead]})


def _measure_depths(measured: Measurements, lead: str) -> dict[str, float]:
    """Return the depth of the S or QS wave of `lead` in mV, by lead; empty if not examined."""
    waves = measured.amplitudes.get(lead)
    return {lead: max(waves["q_mv"], waves["s_mv"])} if waves else {}


_DESCRIBERS: dict[Group, Callable[[Statement, Measurements], Iterator[Evidence]]] = {
    "bundle": _describe_bundle,
    "fascicle": _describe_fascicle,
    "pre-excitation": _describe_pre_excitation,
    "atrium": _describe_atrium,
    "left hypertrophy": _describe_left_hypertrophy,
    "right hypertrophy": _describe_right_hypertrophy,
    "infarct": _describe_infarct,
    "ST-T": _describe_st_t,
}
MODEL_GROUPS = frozenset(_DESCRIBERS)
"""The groups whose statements the model proposes."""
