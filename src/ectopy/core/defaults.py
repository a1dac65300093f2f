"""Defaults that the library and the command line share. Importing this does not load numpy."""

DEFAULT_TIMEOUT_S = 900.0
"""Seconds without progress after which a file's analysis is abandoned."""
