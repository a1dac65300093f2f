"""`ectopy serve`."""

from pathlib import Path
from typing import Annotated

import typer

from ectopy.cli.options import DEFAULT_OUTPUT_DIRECTORY, OutputOption
from ectopy.cli.output import print_message
from ectopy.core.errors import EctopyError

DEFAULT_PORT = 8750


def run_serve(
    path: Annotated[
        Path, typer.Argument(help="A directory of recordings, or one recording.")
    ] = Path(),
    output_directory: OutputOption = DEFAULT_OUTPUT_DIRECTORY,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")
    ] = DEFAULT_PORT,
) -> None:
    """Open a local page on which to review recordings and correct their results."""
    from ectopy.formats import find_recordings
    from ectopy.formats.containers import is_file
    from ectopy.storage.identity import compute_source_id
    from ectopy.web.app import open_listener, run_server

    fragment = ""
    if not path.is_dir():
        recordings = find_recordings([path])
        if not is_file(recordings[0]):
            raise EctopyError(f"{path}: not found. Check the path.")
        if len(recordings) == 1:  # an archive may hold several, which the worklist shows
            [path] = recordings
            fragment = f"#review/{compute_source_id(path)}"
        path = path.resolve()
    with open_listener(port) as listener:
        address = "http://{}:{}/".format(*listener.getsockname())
        print_message(
            f"Open {address}{fragment}",
            f"Results and edits go to {output_directory}. Ctrl-C stops.",
        )
        run_server(path, output_directory, listener)
