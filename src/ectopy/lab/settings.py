"""settings.json: the options that identify the run in a directory."""

import json
import re
from pathlib import Path
from typing import TypeAlias

from ectopy.core.errors import EctopyError

SETTINGS_FILE = "settings.json"
SETTINGS_VERSION = 2

Options: TypeAlias = dict[str, str | None]

_VERSION_1_OPTIONS = ("protocol", "seed", "epochs", "steps", "variant", "data", "start")


def write_settings(directory: Path, command: str, options: Options) -> None:
    settings = {"format_version": SETTINGS_VERSION, "command": command, "options": options}
    (directory / SETTINGS_FILE).write_text(json.dumps(settings, indent=1) + "\n", "utf-8")


def read_options(directory: Path) -> Options | None:
    """Return the options of the run in `directory`, or None if it holds no run."""
    try:
        settings = json.loads((directory / SETTINGS_FILE).read_bytes())
        version, command = settings["format_version"], settings["command"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    if version == 1:
        return _migrate_version_1(command)
    if version != SETTINGS_VERSION:
        raise EctopyError(f"{directory}: its run has format version {version}. Upgrade ectopy.")
    return dict(settings["options"])


def _migrate_version_1(command: str) -> Options:
    """Parse the options from the command, which is all that version 1 stored."""
    given = re.findall(r"--(\w+) (.+?)(?= --\w+ | -o RUN$)", command)
    return dict.fromkeys(_VERSION_1_OPTIONS) | dict(given) | {"model": command.split()[2]}
