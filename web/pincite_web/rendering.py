"""Turns a template into a page. Every value is escaped, and the page may load nothing from another host."""

from pathlib import Path

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from pincite_web.excerpt import marked

HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'", "X-Content-Type-Options": "nosniff"}

_templates = Environment(
    loader=PackageLoader("pincite_web"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)
_templates.filters |= {"marked": marked, "file_name": lambda path: Path(path).name}


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values), status, HEADERS)
