"""All the pages, as one router."""

from fastapi import APIRouter, Response

from pincite_gateway.errors import PinciteError
from pincite_web import ask_page, inside_page, library_page, narrowing, reader, search_page, sources
from pincite_web.rendering import render
from pincite_web.site import Site


def routes(site: Site) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for page in (search_page, ask_page, library_page, inside_page, reader, narrowing, sources):
        router.include_router(page.routes(site))
    return router


def error_page(error: PinciteError) -> Response:
    return render("error.html", error.status, error=error)
