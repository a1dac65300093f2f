"""`ectopy demo`."""

from pathlib import Path

from ectopy.cli.analyze import describe_summary
from ectopy.cli.options import OutputOption
from ectopy.cli.output import print_message
from ectopy.core.errors import EctopyError


def run_demo(output_directory: OutputOption = Path("ectopy-demo")) -> None:
    """Analyse two real recordings, a Holter excerpt and a 12-lead, offline."""
    from ectopy.formats import examples
    from ectopy.pipeline.batch import analyze
    from ectopy.storage import save
    from ectopy.storage.file_names import REPORT_FILE
    from ectopy.storage.summary_file import read_stored_summary

    recordings = [examples.load_resting_12_lead()]
    if examples.has_holter_excerpt():
        recordings.insert(0, examples.load_holter_excerpt())
    for recording in recordings:
        directory = output_directory / recording.name
        stored = read_stored_summary(directory)
        if stored and not stored.get("demo"):
            raise EctopyError(
                f"{directory}: holds another analysis. Choose another directory with -o."
            )
        analysis = analyze(recording).replace_metadata(demo=True)
        save(analysis, directory)
        lines = describe_summary(recording.name, analysis.summary)
        print_message(*lines, f"  Report: {directory / REPORT_FILE}")
    if not examples.has_holter_excerpt():
        print_message("For a Holter too, install the extra `demo`: pip install '.[demo]'")
