"""The HTML templates. Every page is one file that needs no network, and escapes all that it is given."""

import base64
import functools
import hashlib
import io
from collections.abc import Iterable
from importlib import resources
from typing import Any

import jinja2


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    script = (resources.files(__package__) / "templates" / "sort.js").read_text(encoding="utf-8")
    templates.globals |= {"script": script, "script_hash": encoded(hashlib.sha256(script.encode()).digest())}
    return templates


def page(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def pictures(panels: Iterable[Any]) -> list[tuple[str, str, str, bool]]:
    """Each panel's title and caption, its PNG in base 64, and whether it needs the page's whole width."""
    drawn = []
    for title, caption, figure in panels:
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=130, metadata={"Software": None})
        drawn.append((title, caption, encoded(png.getvalue()), figure.get_figwidth() > 7))
    return drawn
