"""Export all results with their edits applied."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask

from ectopy.cohort.catalog import list_results
from ectopy.cohort.export import build_reviewed_table
from ectopy.core.errors import EctopyError
from ectopy.web.archives import ExportArchive
from ectopy.web.workspace import CurrentWorkspace, Workspace

router = APIRouter()


def _get_archive(workspace: CurrentWorkspace, token: str) -> ExportArchive:
    if archive := workspace.archives.get_value(token):
        return archive
    raise EctopyError("This export has expired. Start it again.")


CurrentArchive = Annotated[ExportArchive, Depends(_get_archive)]


def _require_results(workspace: Workspace) -> None:
    if not list_results(workspace.output_directory):
        raise EctopyError("There are no results to export. Analyse a recording first.")


@router.get("/cohort.csv")
def export_cohort_table(workspace: CurrentWorkspace) -> Response:
    _require_results(workspace)
    return Response(build_reviewed_table(workspace.output_directory), media_type="text/csv")


@router.post("/exports")
def start_export(workspace: CurrentWorkspace) -> dict[str, str]:
    _require_results(workspace)
    token = workspace.scratch.create_directory()
    archive = ExportArchive(workspace.scratch.get_directory(token))
    workspace.archives.set_value(token, archive)
    archive.start_export(workspace.output_directory)
    return {"token": token}


@router.get("/exports/{token}")
def get_export_status(archive: CurrentArchive) -> JSONResponse:
    return JSONResponse(asdict(archive.status) | {"problems": archive.problems})


@router.get("/exports/{token}/archive")
def download_archive(
    workspace: CurrentWorkspace, archive: CurrentArchive, token: str
) -> FileResponse:
    """Send the zip file, and then delete it."""
    if archive.status.is_running or not archive.path.is_file():
        raise EctopyError("This export is not ready. Start it again.")
    cleanup = BackgroundTask(workspace.scratch.remove_directory, token)
    return FileResponse(archive.path, filename=archive.path.name, background=cleanup)
