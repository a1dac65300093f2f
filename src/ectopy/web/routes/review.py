"""Read and edit one open recording."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Path, Query, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field

from ectopy.core.errors import EctopyError
from ectopy.report import render
from ectopy.report.document import render_sheet
from ectopy.report.sheet import has_sheet
from ectopy.review.edits import Action, Edit
from ectopy.storage import list_result_files, render_result_file
from ectopy.web.display import OpenRecording
from ectopy.web.payloads import describe_state, encode_beats
from ectopy.web.wave_payloads import describe_trends, describe_waves
from ectopy.web.workspace import CurrentWorkspace

BINARY_TYPE = "application/octet-stream"

router = APIRouter(prefix="/recordings/{key}")


def _get_recording(workspace: CurrentWorkspace, key: str) -> OpenRecording:
    return workspace.analyses.get_recording(key)


CurrentRecording = Annotated[OpenRecording, Depends(_get_recording)]
Index = Annotated[int, Path(ge=0, lt=2**31)]
LeadIndices = Annotated[list[int], Query(min_length=1)]


class EditRequest(BaseModel):
    """An `Edit`. In place of `samples` it may name a `group` as numbered at `revision`."""

    action: Action
    samples: list[Annotated[int, Field(ge=0, lt=2**53)]] = Field([], max_length=2)
    value: str = ""
    group: int | None = None
    revision: str = ""


class SignOffRequest(BaseModel):
    is_reviewed: bool
    comment: str


@router.get("/state")
def get_state(recording: CurrentRecording) -> JSONResponse:
    return JSONResponse(describe_state(*recording.get_state()))


@router.get("/revision")
def get_revision(recording: CurrentRecording) -> dict[str, str]:
    return {"revision": recording.session.get_state().revision}


@router.get("/beats")
def get_beats(recording: CurrentRecording) -> Response:
    beats = recording.session.get_state().analysis.beats
    return Response(encode_beats(beats), media_type=BINARY_TYPE)


@router.get("/tiles/{index}")
def get_tile(recording: CurrentRecording, index: Index, leads: LeadIndices) -> Response:
    _, display = recording.get_state()
    return Response(display.encode_tile(index, leads), media_type=BINARY_TYPE)


@router.get("/groups/{group}")
def get_group_beats(recording: CurrentRecording, group: Index, leads: LeadIndices) -> Response:
    state, display = recording.get_state()
    samples = state.analysis.beats.sample[state.analysis.beats.group == group]
    return Response(display.encode_beat_windows(samples, leads), media_type=BINARY_TYPE)


@router.get("/waves/{index}")
def get_waves(recording: CurrentRecording, index: Index) -> JSONResponse:
    return JSONResponse(describe_waves(recording.session.get_state().analysis, index))


@router.get("/trends")
def get_trends(recording: CurrentRecording) -> JSONResponse:
    return JSONResponse(describe_trends(recording.session.get_state().analysis))


@router.get("/sheet")
def get_sheet(
    recording: CurrentRecording, leads: Annotated[list[str] | None, Query()] = None
) -> HTMLResponse:
    """`leads` names the leads to highlight."""
    analysis = recording.session.get_state().analysis
    if not has_sheet(analysis):
        raise EctopyError("This recording is not a resting ECG, so it has no 12-lead sheet.")
    return HTMLResponse(render_sheet(analysis, leads or ()))


@router.get("/report")
def get_report(recording: CurrentRecording) -> HTMLResponse:
    return HTMLResponse(render(recording.session.get_state().analysis))


@router.get("/files/{name}")
def export_file(workspace: CurrentWorkspace, recording: CurrentRecording, name: str) -> Response:
    analysis = recording.session.get_state().analysis
    if name not in list_result_files(analysis):
        raise EctopyError(f"This result has no file {name}. Reload the page.")
    with workspace.scratch.use_directory() as (_, directory):
        content = render_result_file(analysis, name, scratch_directory=directory)
    return Response(content, media_type=BINARY_TYPE)


@router.post("/edits")
def add_edit(recording: CurrentRecording, request: EditRequest) -> JSONResponse:
    """`edit_id` is null if the edit changes nothing, and so is not stored."""
    session = recording.session
    if request.group is None:
        edit = Edit(request.action, np.array(request.samples, int), request.value)
        edit_id = session.add_edit(edit)
    else:
        edit_id = session.add_group_edit(
            request.action, request.group, request.revision, request.value
        )
    return JSONResponse({"edit_id": edit_id, "state": describe_state(*recording.get_state())})


@router.post("/edits/{edit_id}/undo")
def undo_edit(recording: CurrentRecording, edit_id: str) -> JSONResponse:
    recording.session.undo_edit(edit_id)
    return get_state(recording)


@router.post("/edits/{edit_id}/redo")
def redo_edit(recording: CurrentRecording, edit_id: str) -> JSONResponse:
    recording.session.redo_edit(edit_id)
    return get_state(recording)


@router.put("/sign-off")
def set_sign_off(recording: CurrentRecording, request: SignOffRequest) -> JSONResponse:
    recording.session.set_sign_off(request.is_reviewed, request.comment)
    return get_state(recording)
