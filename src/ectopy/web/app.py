"""Assemble and run the server."""

import asyncio
import mimetypes
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect

from ectopy.core.errors import EctopyError
from ectopy.web.errors import describe_error
from ectopy.web.guard import LOOPBACK_HOSTS, guard_request
from ectopy.web.routes import exports, review, single_beats, uploads, worklist
from ectopy.web.workspace import Workspace

STATIC_DIRECTORY = Path(__file__).with_name("static")
REQUEST_DRAIN_TIMEOUT_S = 2


def create_app(served_path: Path, output_directory: Path) -> FastAPI:
    """Create the application.

    Parameters
    ----------
    served_path
        A directory of recordings, or one recording.
    output_directory
        Receives the results, edits and uploads. Nothing is written elsewhere.
    """
    workspace = Workspace(served_path, output_directory)

    @asynccontextmanager
    async def manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
        workspace.scratch.remove_expired_directories()
        # Index a large directory while the user is still opening the browser.
        threading.Thread(target=workspace.worklist.match_served_results, daemon=True).start()
        yield
        workspace.scratch.remove_own_directories()
        await asyncio.to_thread(workspace.analyses.shut_down)

    # The Windows registry may map .js to text/plain, which browsers refuse for a module.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app = FastAPI(openapi_url=None, lifespan=manage_lifespan)
    app.state.workspace = workspace
    app.middleware("http")(guard_request)
    for error_type in (EctopyError, OSError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(error_type, _build_error_response)
    for module in (worklist, uploads, exports, review, single_beats):
        app.include_router(module.router, prefix="/api")
    app.mount("/", StaticFiles(directory=STATIC_DIRECTORY, html=True))
    return app


def _build_error_response(request: Request, error: Exception) -> JSONResponse:
    message = "The request was not understood. Reload the page."
    if isinstance(error, EctopyError | OSError):
        message = describe_error(error)
    return JSONResponse({"error": message}, 400)


def open_listener(port: int) -> socket.socket:
    """Return a socket that listens on `port` of the loopback interface; 0 takes any free port."""
    try:
        return socket.create_server((LOOPBACK_HOSTS[0], port))
    except OSError as error:
        raise EctopyError(f"port {port}: {error.strerror}. Choose another with --port.") from error


def run_server(served_path: Path, output_directory: Path, listener: socket.socket) -> None:
    """Serve the page on `listener` until the process is interrupted."""
    app = create_app(served_path, output_directory)
    config = uvicorn.Config(
        app, log_level="warning", timeout_graceful_shutdown=REQUEST_DRAIN_TIMEOUT_S
    )
    uvicorn.Server(config).run([listener])
