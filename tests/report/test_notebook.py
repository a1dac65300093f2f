"""The data frames, plots and display of an analysis, and the example notebook."""

import os
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from findings.rhythms import build_beats
from matplotlib import pyplot
from report.analyses import build_analysis, get_text, parse_html

from ectopy.core.errors import EctopyError
from ectopy.findings import statements

NOTEBOOK_PATH = Path(__file__).parents[2] / "examples" / "hrv_by_condition.ipynb"
BEATS = build_beats("N" * 20 + "VVV" + "N" * 80, fs=250.0)


@pytest.fixture
def analysis():
    matplotlib.use("agg")
    yield build_analysis(BEATS, leads=["$II"], name="<b>name")
    pyplot.close("all")


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_events_to_dataframe(analysis, library):
    frame = analysis.events.to_dataframe(library)
    assert list(frame["kind"]) == ["v_run"]
    assert (frame["duration_s"][0], frame["rate_bpm"][0]) == pytest.approx((1.6, 75))
    empty = build_analysis(build_beats("NNN"), has_signal=False).events.to_dataframe(library)
    assert (list(empty.columns), len(empty)) == (list(frame.columns), 0)


def test_plot_strip_shows_signal_labels_and_events(analysis):
    figure = analysis.plot_strip(start_s=15, stop_s=20)
    [axes] = figure.axes
    time_s, signal = axes.lines[0].get_data()
    assert axes.get_xlim() == (15, 20)
    assert time_s[signal.argmin()] == pytest.approx(BEATS.time_s[20:23].mean(), abs=0.81)
    assert np.ptp(signal) == pytest.approx(np.ptp(analysis.recording.read(3750, 5000)), rel=0.05)
    assert "".join(text.get_text() for text in axes.texts) == "NVVVNN"
    assert [text.get_text() for text in figure.legends[0].texts] == ["ventricular run"]
    figure.canvas.draw()


@pytest.mark.parametrize(
    "arguments",
    [{"start_s": 20, "stop_s": 10}, {"start_s": 1e4}, {"start_s": np.nan}, {"leads": ["V9"]}],
)
def test_plot_strip_rejects_invalid_arguments(analysis, arguments):
    with pytest.raises(EctopyError, match=next(iter(arguments))):
        analysis.plot_strip(**arguments)


def test_plot_trend_needs_no_signal(analysis):
    loaded = build_analysis(BEATS, has_signal=False)
    rate_axes, event_axes = loaded.plot_trend().axes
    assert rate_axes.lines[0].get_ydata() == pytest.approx(75)
    assert [label.get_text() for label in event_axes.get_yticklabels()] == ["Ventricular run"]
    with pytest.raises(EctopyError, match="no signal"):
        loaded.plot_strip()


def test_missing_matplotlib_names_extra(analysis, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(EctopyError, match=r"ectopy\[plot\]"):
        analysis.plot_trend()


def test_html_representation_is_escaped(analysis):
    fragment = parse_html(analysis._repr_html_())
    assert get_text(fragment.find(".//b")) == "<b>name"
    assert [get_text(item) for item in fragment.iter("li")] == statements(analysis.summary)


def test_example_notebook_runs(tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.read(NOTEBOOK_PATH, as_version=4)
    check = "assert list(hrv.index) == list(raw.annotations.description)\n"
    check += "assert hrv['rmssd_ms'].between(5, 200).all()"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    environment.pop("MPLBACKEND", None)
    nbclient.NotebookClient(notebook, timeout=300).execute(env=environment)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 3
