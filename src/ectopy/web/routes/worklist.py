"""List the recordings, and analyse one or all of them."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Body
from fastapi.responses import JSONResponse

from ectopy.web import uploads
from ectopy.web.beat_tables import find_kaggle_test_set
from ectopy.web.tasks import TaskStatus
from ectopy.web.workspace import CurrentWorkspace

MAX_LISTED_SKIPPED_FILES = 200

router = APIRouter()


@router.get("/settings")
def get_settings() -> JSONResponse:
    limits = {
        "max_bytes": uploads.MAX_BYTES,
        "max_file_count": uploads.MAX_FILE_COUNT,
        "message": uploads.LIMIT_MESSAGE,
    }
    has_test_set = find_kaggle_test_set() is not None
    return JSONResponse({"upload_limits": limits, "has_kaggle_test_set": has_test_set})


@router.get("/worklist")
def get_worklist(workspace: CurrentWorkspace) -> JSONResponse:
    workspace.scratch.remove_expired_directories()
    # Read the status first, so that the rows hold every result of a batch that it shows as ended.
    batch = asdict(workspace.analyses.batch)
    rows, listing = workspace.worklist.build_rows(workspace.analyses.errors)
    skipped = listing.skipped[:MAX_LISTED_SKIPPED_FILES]
    return JSONResponse(
        {
            "rows": rows,
            "skipped": [{"name": name, "reason": reason} for name, reason in skipped],
            "skipped_count": len(listing.skipped),
            "batch": batch,
        }
    )


@router.post("/batch")
def start_batch(workspace: CurrentWorkspace) -> TaskStatus:
    registry = workspace.registry
    files = [*registry.list_uploads(), *registry.list_served().recordings.values()]
    return workspace.analyses.start_batch(files)


@router.get("/batch")
def get_batch(workspace: CurrentWorkspace) -> TaskStatus:
    return workspace.analyses.batch


@router.delete("/batch")
def stop_batch(workspace: CurrentWorkspace) -> None:
    workspace.analyses.stop_batch()


@router.post("/recordings/{key}/opening")
def start_opening(
    workspace: CurrentWorkspace, key: str, fs: Annotated[float | None, Body(embed=True)] = None
) -> TaskStatus:
    return workspace.analyses.start_opening(key, fs)


@router.get("/recordings/{key}/opening")
def get_opening(workspace: CurrentWorkspace, key: str) -> TaskStatus:
    return workspace.analyses.get_opening(key)
