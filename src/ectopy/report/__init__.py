"""Render an analysis as one self-contained page of HTML and SVG."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ectopy.pipeline.analysis import Analysis


def render(analysis: "Analysis") -> str:
    """Return the content of report.html, which runs no script and loads no resource.

    An analysis without its recording gets every section that needs no signal.
    """
    from ectopy.report.document import render_report

    return render_report(analysis)
