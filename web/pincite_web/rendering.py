"""Turns a template into a page. Every value is escaped, and the page may load nothing from another host."""

from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader

from pincite_indexer.progress import counted
from pincite_web.excerpt import excerpt

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def url(page: str, /, **values: object) -> str:
    return f"{page}?{urlencode({key: value for key, value in values.items() if value}, doseq=True)}".rstrip("?")


static_files = StaticFiles(packages=[("pincite_web", "static")])
templates = Environment(
    loader=PackageLoader("pincite_web"), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
templates.globals["url"] = url
templates.filters |= {
    "counted": counted,
    "excerpt": excerpt,
    "file_name": lambda path: Path(path).name,
    "clock": lambda seconds: datetime.fromtimestamp(seconds).isoformat(" ", "seconds"),
}


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(templates.get_template(template).render(values), status, HEADERS)
