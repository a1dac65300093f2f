"""Receive and remove uploads."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from ectopy.storage.identity import compute_source_ids
from ectopy.web.demos import DemoName, write_demo_file
from ectopy.web.workspace import CurrentWorkspace

router = APIRouter()


@router.post("/uploads")
def begin_upload(workspace: CurrentWorkspace) -> dict[str, str]:
    return {"token": workspace.scratch.create_directory()}


@router.put("/uploads/{token}")
async def receive_file(
    workspace: CurrentWorkspace, request: Request, token: str, name: str
) -> None:
    declared_bytes = int(request.headers.get("content-length", 0))
    await workspace.uploads.receive_file(token, name, declared_bytes, request.stream())


@router.delete("/uploads/{token}")
def abort_upload(workspace: CurrentWorkspace, token: str) -> None:
    workspace.scratch.remove_directory(token)


@router.post("/uploads/{token}")
def finish_upload(workspace: CurrentWorkspace, token: str) -> JSONResponse:
    outcome = workspace.uploads.finish_upload(token)
    return JSONResponse(
        {
            "keys": compute_source_ids(outcome.paths),
            "rejected": outcome.rejected,
            "is_beat_table": outcome.is_beat_table,
        }
    )


@router.post("/demos/{name}")
def add_demo(workspace: CurrentWorkspace, name: DemoName) -> JSONResponse:
    with workspace.scratch.use_directory() as (token, directory):
        write_demo_file(name, directory)
        return finish_upload(workspace, token)


@router.delete("/recordings/{key}")
def remove_upload(workspace: CurrentWorkspace, key: str) -> None:
    workspace.remove_upload(key)
