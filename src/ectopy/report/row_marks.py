"""Draw the beat labels, event brackets and unreadable spans of one row of ECG paper."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from ectopy.core.beats import Beats
from ectopy.core.events import EVENT_SPECS, Event
from ectopy.report.paper import MM_PER_S
from ectopy.report.svg import build_element, build_text

GUTTER_MM = 5  # holds the 1 mV pulse
LABEL_HEIGHT_MM = 5
LABEL_HALF_WIDTH_MM = 1.7
MIN_INTERVAL_CLEARANCE_MM = 4  # between an interval's centre and a beat label
BRACKET_LEVEL_MM = 4
CHARACTER_WIDTH_MM = 1.25


def select_events(events: Iterable[Event], start_s: float, end_s: float) -> list[Event]:
    """Return the events that overlap the range, except those of the anomaly map."""
    return [
        event
        for event in events
        if event.start_s < end_s and event.end_s > start_s and event.kind != "anomaly"
    ]


@dataclass(frozen=True)
class PaperRow:
    """The time axis of a row of paper that shows `duration_s` from `start_s`."""

    start_s: float
    duration_s: float

    @property
    def end_s(self) -> float:
        return self.start_s + self.duration_s

    @property
    def width_mm(self) -> float:
        return GUTTER_MM + self.duration_s * MM_PER_S + 0.5

    def convert_to_mm(self, time_s: float) -> float:
        """Return the x coordinate of `time_s`, clipped to the row."""
        return GUTTER_MM + min(max(time_s - self.start_s, 0), self.duration_s) * MM_PER_S

    def draw_unreadable(self, events: Iterable[Event]) -> Iterator[Markup]:
        """Shade the unreadable events over the full height of the paper."""
        for event in select_events(events, self.start_s, self.end_s):
            if event.kind == "unreadable":
                left_mm, right_mm = map(self.convert_to_mm, (event.start_s, event.end_s))
                yield build_element(
                    "rect", x=left_mm, width=right_mm - left_mm, height="100%", class_="unreadable"
                )

    def draw_beat_labels(self, beats: Beats) -> Iterator[Markup]:
        """Draw each beat's label, boxed unless it is N, and the RR intervals in ms."""
        bounds = np.ceil(np.array([self.start_s, self.end_s]) * beats.fs).astype(int)
        start, stop = beats.sample.searchsorted(bounds).tolist()
        width_mm = self.width_mm
        # The first beat after the row contributes the interval that leads up to it.
        for index in range(start, min(stop + 1, len(beats))):
            x_mm = GUTTER_MM + (int(beats.sample[index]) / beats.fs - self.start_s) * MM_PER_S
            if index < stop:
                yield _draw_label(min(x_mm, width_mm - LABEL_HALF_WIDTH_MM), beats.label[index])
            rr_ms = float(beats.rr_ms[index])
            half_interval_mm = rr_ms / 2000 * MM_PER_S
            center_mm = x_mm - half_interval_mm
            if GUTTER_MM <= center_mm < width_mm:
                text_mm = min(max(center_mm, GUTTER_MM + 2.5), width_mm - 2.5)
                if half_interval_mm - abs(text_mm - center_mm) >= MIN_INTERVAL_CLEARANCE_MM:
                    yield build_text(text_mm, 3.3, f"{rr_ms:.0f}", "middle halo faint")

    def draw_brackets(self, events: Iterable[Event]) -> tuple[Markup, int]:
        """Draw a named bracket per event on the first free level. Also return the height in mm."""
        marks: list[Markup] = []
        level_ends_mm: list[float] = []
        visible = select_events(events, self.start_s, self.end_s)
        for event in sorted(visible, key=lambda event: event.start_s):
            name = EVENT_SPECS[event.kind].name
            name_width_mm = CHARACTER_WIDTH_MM * len(name)
            left_mm, right_mm = map(self.convert_to_mm, (event.start_s, event.end_s))
            name_mm = min(left_mm + 0.5, self.width_mm - name_width_mm)
            is_free = [end_mm < min(left_mm, name_mm) for end_mm in level_ends_mm]
            level = [*is_free, True].index(True)
            level_ends_mm[level : level + 1] = [max(right_mm, name_mm + name_width_mm)]
            y_mm = level * BRACKET_LEVEL_MM + 0.8
            outline = f"M{left_mm:.1f} {y_mm:g}H{right_mm:.1f}"
            for x_mm, time_s in ((left_mm, event.start_s), (right_mm, event.end_s)):
                if self.start_s <= time_s <= self.end_s:
                    outline += f"M{x_mm:.1f} {y_mm:g}v-1"
            marks += [
                build_element("path", d=outline, class_="bracket"),
                build_text(name_mm, y_mm + 2.5, name, "halo note"),
            ]
        return Markup().join(marks), BRACKET_LEVEL_MM * len(level_ends_mm)


def _draw_label(x_mm: float, label: str) -> Markup:
    if label == "N":
        return build_text(x_mm, 3.4, label, "middle halo")
    box = build_element(
        "rect",
        x=x_mm - LABEL_HALF_WIDTH_MM,
        y=0.6,
        width=2 * LABEL_HALF_WIDTH_MM,
        height=3.6,
        rx=LABEL_HALF_WIDTH_MM if label == "S" else 0.2,
        class_=f"ink-{label}",
    )
    return box + build_text(x_mm, 3.4, label, "middle boxed")
