"""The state of one server."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from ectopy.cohort import remove_result
from ectopy.formats.beat_rows import BeatRows
from ectopy.storage.identity import compute_source_id
from ectopy.web.analyses import AnalysisService
from ectopy.web.archives import ExportArchive
from ectopy.web.lru import LruCache
from ectopy.web.registry import RecordingRegistry
from ectopy.web.scratch import ScratchSpace
from ectopy.web.uploads import UploadStore
from ectopy.web.worklist import Worklist

UPLOAD_DIRECTORY_NAME = ".uploads"
MAX_BEAT_TABLES = 3
MAX_EXPORT_ARCHIVES = 8


class Workspace:
    """The services that the routes share."""

    def __init__(self, served_path: Path, output_directory: Path) -> None:
        upload_directory = output_directory / UPLOAD_DIRECTORY_NAME
        self.output_directory = output_directory
        self.scratch = ScratchSpace(upload_directory)
        self.uploads = UploadStore(upload_directory, self.scratch)
        self.registry = RecordingRegistry(served_path, upload_directory, output_directory)
        self.worklist = Worklist(self.registry, output_directory)
        self.analyses = AnalysisService(self.registry, output_directory)
        self.beat_tables: LruCache[BeatRows] = LruCache(MAX_BEAT_TABLES)
        self.archives: LruCache[ExportArchive] = LruCache(MAX_EXPORT_ARCHIVES)

    def remove_upload(self, key: str) -> None:
        """Delete an uploaded recording with its result and its edits."""
        path = self.registry.get_path(key)
        for removed_path in self.uploads.list_recordings_in_file(path):
            self.analyses.close_recording(compute_source_id(removed_path))
            remove_result(removed_path, self.output_directory)
        self.uploads.remove_recording(path)


async def _get_workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


CurrentWorkspace = Annotated[Workspace, Depends(_get_workspace)]
