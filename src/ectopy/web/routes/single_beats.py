"""Load a table of single beats, and classify its rows with a bundled model."""

import secrets
from typing import Literal

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from ectopy.beats.single import classify_rows
from ectopy.core.beats import CLASSES
from ectopy.core.errors import EctopyError
from ectopy.formats.beat_rows import MAX_BYTES
from ectopy.models import load_bundled_model
from ectopy.web.beat_tables import find_kaggle_test_set, parse_beat_table
from ectopy.web.workspace import CurrentWorkspace, Workspace

router = APIRouter(prefix="/single-beats")


@router.post("")
async def upload_table(workspace: CurrentWorkspace, request: Request) -> JSONResponse:
    content, declared_bytes = bytearray(), int(request.headers.get("content-length", 0))
    async for chunk in request.stream():
        content += chunk
        if max(len(content), declared_bytes) > MAX_BYTES:
            raise EctopyError(f"The table is over the limit of {MAX_BYTES >> 20} MB. Split it.")
    return await run_in_threadpool(_store_table, workspace, bytes(content))


@router.post("/kaggle")
def load_kaggle_test_set(workspace: CurrentWorkspace) -> JSONResponse:
    if not (path := find_kaggle_test_set()):
        raise EctopyError("Kaggle's test set is not under ECTOPY_DATA. Upload a table instead.")
    return _store_table(workspace, path.read_bytes())


@router.get("/{key}/{row_number}")
def classify_row(
    workspace: CurrentWorkspace, key: str, row_number: int, model: Literal["mlp", "resnet"]
) -> JSONResponse:
    """`row_number` starts at 1."""
    rows = workspace.beat_tables.get_value(key)
    if rows is None:
        raise EctopyError("This table is no longer loaded. Choose it again.")
    if not 1 <= row_number <= len(rows.values):
        raise EctopyError(f"The row must be from 1 to {len(rows.values):,}, not {row_number:,}.")
    index = row_number - 1
    [probabilities] = classify_rows(load_bundled_model(model), rows.values[index : index + 1])
    return JSONResponse(
        {
            "values": rows.values[index].tolist(),
            "label": CLASSES[probabilities.argmax()],
            "probabilities": dict(zip(CLASSES, probabilities.tolist(), strict=True)),
            "true_label": None if rows.label is None else CLASSES[rows.label[index]],
        }
    )


def _store_table(workspace: Workspace, content: bytes) -> JSONResponse:
    key, rows = secrets.token_hex(8), parse_beat_table(content)
    workspace.beat_tables.set_value(key, rows)
    return JSONResponse({"key": key, "row_count": len(rows.values)})
