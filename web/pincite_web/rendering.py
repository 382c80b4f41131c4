"""Turns a template into a page. Every value is escaped, and the page may load nothing from another host."""

from contextvars import ContextVar
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader

from pincite_indexer.pipeline.status import count_states
from pincite_indexer.progress import counted
from pincite_web.markdown import as_html
from pincite_web.marking import excerpt
from pincite_web.messages import for_a_page

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'; object-src 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",  # Otherwise Back would show a page after its user has signed out.
}


def url(page: str, /, **values: object) -> str:
    return f"{page}?{urlencode({key: value for key, value in values.items() if value}, doseq=True)}".rstrip("?")


is_signed_in = ContextVar("is_signed_in", default=False)  # This tells whether the request came with a session cookie.
static_files = StaticFiles(packages=[("pincite_web", "static")])
templates = Environment(
    loader=PackageLoader("pincite_web"), autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
)
templates.globals |= {"url": url, "is_signed_in": is_signed_in.get}
templates.filters |= {
    "counted": counted,
    "combined": lambda first, second: first | second,
    "markdown": as_html,
    "count_states": count_states,
    "excerpt": excerpt,
    "file_name": lambda path: Path(path).name,
    "for_a_page": for_a_page,
    "clock": lambda seconds: datetime.fromtimestamp(seconds).isoformat(" ", "minutes"),
    "day": lambda nanoseconds: "{0.day} {0:%b %Y}".format(datetime.fromtimestamp(nanoseconds / 1e9)),
}


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(templates.get_template(template).render(values), status, HEADERS)
