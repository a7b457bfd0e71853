"""The Jinja environment and the stylesheets, shared by the report and the history page."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Literal

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from reportgen.formatting import escape_non_printing
from reportgen.report.view import flatten_text

TEMPLATE_DIRECTORY = Path(str(files("reportgen.templates")))


def _escape_value(value: object) -> object:
    return escape_non_printing(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def get_environment() -> Environment:
    """Return the environment. It escapes HTML and non-printing characters, and rejects undefined names."""
    environment = Environment(
        loader=FileSystemLoader(TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_value,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters["flatten_text"] = flatten_text
    return environment


def render_template(name: str, **variables: object) -> str:
    """Render the template file `name` with `variables`."""
    return get_environment().get_template(name).render(variables)


@cache
def load_stylesheet(medium: Literal["screen", "print"] = "screen") -> Markup:
    """Return base.css followed by the CSS for `medium`."""
    paths = (TEMPLATE_DIRECTORY / f"{name}.css" for name in ("base", medium))
    return Markup("".join(path.read_text("utf-8") for path in paths))
