"""The Jinja environment of the report's templates."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ectopy.core import wording
from ectopy.core.events import EVENT_SPECS

UNKNOWN = "–"


@cache
def load_templates() -> Environment:
    """Create the environment, whose number filters format None as a dash."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # constant folding costs more at compile time than it saves
    )
    environment.filters |= {
        "number": _accept_none(lambda value, digits=0: f"{value:z,.{digits}f}"),
        "percent": _accept_none(wording.format_percent),
        "duration": _accept_none(wording.format_duration),
        "capitalize_first": wording.capitalize_first,
    }
    style = files(__package__).joinpath("templates", "report.css").read_text("utf-8")
    environment.globals |= {"style": Markup(style), "specs": EVENT_SPECS}
    return environment


def _accept_none(format_value: Callable[..., str]) -> Callable[..., str]:
    return lambda value, *options: UNKNOWN if value is None else format_value(value, *options)
