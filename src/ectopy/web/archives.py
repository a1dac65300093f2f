"""Pack the reviewed results of an output directory into a zip file."""

import shutil
from pathlib import Path

from ectopy.cohort.export import export_results
from ectopy.web.tasks import TaskStatus, start_task

_STEM = "ectopy-reviewed"


class ExportArchive:
    """A zip file that is built in `scratch_directory`.

    Attributes
    ----------
    path
        The file, which exists once `status` shows that the task has ended without an error.
    problems
        A line for each result that could not be exported whole.
    """

    def __init__(self, scratch_directory: Path) -> None:
        self.path = scratch_directory / f"{_STEM}.zip"
        self.status = TaskStatus()
        self.problems: list[str] = []

    def start_export(self, output_directory: Path) -> None:
        """Start to export the results in `output_directory`."""
        destination = self.path.with_suffix("")

        def build_archive() -> None:
            try:
                outcome = export_results(output_directory, destination, self.status.set_progress)
                self.problems = outcome.errors + outcome.notices
                shutil.make_archive(str(destination), "zip", destination)
            finally:
                shutil.rmtree(destination, ignore_errors=True)

        start_task(self.status, build_archive)
