"""The measurements of a resting ECG that criteria and evidence use."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ectopy.core.resting_summary import LeadAmplitudes

AmplitudeName: TypeAlias = Literal["p_mv", "q_ms", "q_mv", "r_mv", "s_mv", "st_mv", "t_mv"]


@dataclass(frozen=True)
class Measurements:
    """The printed intervals and axis, None where unmeasured, and the examined leads' amplitudes."""

    amplitudes: Mapping[str, LeadAmplitudes]
    p_ms: float | None = None
    pr_ms: float | None = None
    qrs_ms: float | None = None
    qtc_ms: float | None = None
    qrs_axis_deg: float | None = None

    def select_values(
        self,
        name: AmplitudeName,
        leads: Iterable[str],
        condition: Callable[[float], bool] = lambda value: True,
    ) -> dict[str, float]:
        """Return, by lead, the values that meet `condition` in those of `leads` examined."""
        values = {lead: self.amplitudes[lead][name] for lead in leads if lead in self.amplitudes}
        return {lead: value for lead, value in values.items() if condition(value)}

    def compute_qrs_ranges(self, leads: Iterable[str]) -> dict[str, float]:
        """Return, by lead, the peak-to-peak QRS amplitude in mV."""
        waves = {lead: self.amplitudes[lead] for lead in leads if lead in self.amplitudes}
        return {
            lead: round(each["r_mv"] + max(each["q_mv"], each["s_mv"]), 2)
            for lead, each in waves.items()
        }
