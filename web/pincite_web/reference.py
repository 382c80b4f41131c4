"""The API's reference page, drawn from its OpenAPI document. FastAPI's own would load scripts from another host."""

from collections.abc import Sequence
from typing import Any

from fastapi import APIRouter, FastAPI, Response

from pincite_web.rendering import render


def routes(app: FastAPI) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/docs")
    def reference_page() -> Response:
        return render("reference.html", api=app.openapi(), type_of=_type_of)

    return router


def declare_key(app: FastAPI, open_paths: Sequence[str]) -> None:
    """Add the bearer key to the OpenAPI document. FastAPI cannot, because the guard checks the key outside it."""
    generate = app.openapi

    def with_key() -> dict[str, Any]:
        document = generate()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]  # The empty choice is for a server that has no key.
        for path in open_paths:
            document["paths"][path]["get"]["security"] = []
        return document

    app.openapi = with_key  # type: ignore[method-assign]


def _type_of(schema: dict[str, Any]) -> str:
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " | ".join(map(_type_of, choices))
    if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
        return " | ".join(f'"{value}"' for value in values)
    if "items" in schema:
        return f"[{_type_of(schema['items'])}]"
    return str(schema.get("$ref", "").rpartition("/")[2] or schema.get("type", "any"))
