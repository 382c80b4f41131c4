"""The filters as a form has them, and the choices that the library's documents offer for each."""

from collections import Counter
from collections.abc import Hashable
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import orjson
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, BeforeValidator, Field

from pincite_gateway.errors import InvalidField
from pincite_indexer.backends import IndexReader
from pincite_indexer.metadata import from_json, items_of
from pincite_web.rendering import render
from pincite_web.site import Site

MOST_CHOICES = 100  # A list offers only this many folders, tags or documents.
EmptyIsNone = BeforeValidator(lambda typed: typed or None)  # A form sends an empty field as "".


class FilterForm(BaseModel):
    folder: str = ""
    type: str = ""
    year: Annotated[Annotated[int, Field(ge=1, le=9998)] | None, EmptyIsNone] = None
    tag: str = ""  # A tag is a key and a value of the metadata, as a JSON list.
    path: str = ""
    after: Annotated[date | None, EmptyIsNone] = None
    before: Annotated[date | None, EmptyIsNone] = None
    documents: list[Annotated[int, Field(gt=0, lt=2**63)]] = []

    def chosen(self) -> dict[str, Any]:
        """The fields that are set, to be put in a link or in another form."""
        return self.model_dump(mode="json", include=set(FilterForm.model_fields), exclude_defaults=True)

    def filters(self) -> dict[str, Any]:
        """The filters as a search or a question takes them."""
        after, before = self.after, self.before
        if self.year:
            after = max(date(self.year, 1, 1), after or date.min)
            before = min(date(self.year + 1, 1, 1), before or date.max)
        try:
            metadata = dict([orjson.loads(self.tag)]) if self.tag else None
        except ValueError, TypeError:
            raise InvalidField("A tag is a key and a value, as a JSON list.", param="tag") from None
        dates = {"after": after, "before": before}
        return (
            self.model_dump(include={"folder", "type", "path"})
            | dates
            | {"metadata": metadata, "documents": self.documents or None}
        )


class FindForm(FilterForm):
    find: str = ""
    one: bool = False  # If true, the list is for choosing a single document.


class Choice(NamedTuple):
    value: str
    label: str
    documents: int


def choices(site: Site) -> dict[str, list[Choice]]:
    """The folders, types, years and tags that the documents have, by the name of their field."""
    reader = site.reader()
    counts = _counts(reader, reader.summary().revision)
    labels: dict[str, Any] = {
        "folder": lambda folder: site.folder_of(f"{folder}/file"),
        "type": str.upper,
        "year": str,
        "tag": lambda tag: "{}: {}".format(*orjson.loads(tag)),
    }
    return {name: [Choice(value, labels[name](value), count) for value, count in each] for name, each in counts.items()}


@lru_cache(maxsize=8)
def _counts(reader: IndexReader, revision: Hashable) -> dict[str, list[tuple[str, int]]]:
    counts = {name: Counter[str]() for name in ("folder", "type", "year", "tag")}
    documents = [each for each in reader.documents() if each.chunk_ids]
    for document in documents:
        path = Path(document.path)
        counts["folder"].update(str(folder) for folder in path.parents if folder.name)
        counts["type"].update([path.suffix[1:].lower()] if path.suffix else [])
        counts["year"][str(date.fromtimestamp((document.modified_ns or 0) / 1e9).year)] += 1
        tags = ((key, item) for key, value in from_json(document.metadata).items() for item in items_of(value))
        counts["tag"].update({orjson.dumps(tag).decode() for tag in tags})
    # A folder is not worth offering if it holds every document, or only those of one folder within it.
    folders = counts["folder"]
    outer = {str(Path(inner).parent) for inner, count in folders.items() if folders[str(Path(inner).parent)] == count}
    counts["folder"] = Counter({key: n for key, n in folders.items() if n < len(documents) and key not in outer})
    return {name: sorted(each.most_common(MOST_CHOICES), reverse=name == "year") for name, each in counts.items()}


def document_choices(site: Site, chosen: list[int], find: str = "") -> dict[int, str]:
    """The short names of the chosen documents, and then of others whose path contains `find`, by ID."""
    reader = site.reader()
    found = [each.id for each in reader.find_documents(find, 0, MOST_CHOICES)[0]]
    names = {key: each.name for key, each in reader.descriptions([*chosen, *found]).items()}
    return dict(sorted(names.items(), key=lambda item: (item[0] not in chosen, item[1].casefold())))


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/choices")
    def matching_documents(form: Annotated[FindForm, Query()]) -> Response:
        names = document_choices(site, form.documents, form.find)
        return render("choices.html", names=names, chosen=form.documents, one=form.one)

    return router
