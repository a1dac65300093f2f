"""The command line. Each command imports what it needs when it runs."""

import os
import sys


def main() -> None:
    """Run the command line, and report a user's error as one line with exit status 1."""
    # Chunks and files already run in parallel, so BLAS threads would oversubscribe the cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]

    from ectopy.cli.app import app
    from ectopy.cli.output import print_error
    from ectopy.core.errors import EctopyError

    try:
        app(prog_name="ectopy")
    except EctopyError as error:
        print_error(str(error))
        sys.exit(1)
    except OSError as error:
        print_error(f"{error.filename or 'a file'}: {error.strerror}. Check the path and the disk.")
        sys.exit(1)
