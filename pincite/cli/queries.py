"""These commands search the store and answer questions."""

import os
import shutil
import sys
import textwrap
from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

from pincite.cli.common import command, llm_options, open_store
from pincite.cli.metadata_options import conditions
from pincite.cli.terminal import print_json, print_table, say, short, warn
from pincite_indexer.sentences import reflowed

if TYPE_CHECKING:
    from pincite_retriever.answer.types import Answer
    from pincite_retriever.types import Hit

MODES = ["hybrid", "vector", "keyword"]


def _together[Function: Callable[..., Any]](*options: Any) -> Callable[[Function], Function]:
    return lambda function: reduce(lambda decorated, option: option(decorated), reversed(options), function)


_path = click.option("--path", metavar="GLOB", help="Only files whose name or path matches.")
_filters = _together(
    click.option("--type", metavar="EXT,...", help="Only files with these extensions."),
    click.option("--after", metavar="YYYY-MM-DD", help="Only files modified on or after this day."),
    click.option("--before", metavar="YYYY-MM-DD", help="Only files modified before this day."),
    click.option(
        "--where",
        "metadata",
        metavar="KEY=VALUE",
        multiple=True,
        callback=conditions,
        help="Only files with this metadata; also !=, <, <=, >, >=. Repeat a key for any of several values.",
    ),
)
_ranking = _together(
    click.option("-k", default=10, metavar="N", help="How many passages.  [default: 10]"),
    click.option("--mode", type=click.Choice(MODES), default="hybrid", help="By meaning, by words, or both."),
    click.option("--space", metavar="ID", help="Search this space's vectors."),
    click.option("--rerank", is_flag=True, help="Have the cross-encoder read the best passages."),
)


@command
@click.argument("query", nargs=-1)
@click.option("--image", metavar="FILE", help="Search by this picture, in place of a query.")
@_ranking
@click.option("--offset", default=0, metavar="N", help="Skip this many, for the next page.")
@click.option("--pictures/--no-pictures", default=True, help="Let words find pictures too.  [default: pictures]")
@click.option("--explain", is_flag=True, help="Show each hit's rank and score at each stage.")
@_path
@_filters
def search(query: tuple[str, ...], explain: bool, json: bool, **options: Any) -> None:
    """Find the passages that best match a query. Put a phrase in double quotes to have it come first."""
    if bool(query) == bool(options["image"]):
        raise click.UsageError("Give a QUERY or --image, and not both.")
    if options["path"] and (stray := next(filter(os.path.isfile, query[1:]), None)):
        warn([f"{stray} is a file, and is searched for as words. Did the shell expand --path? Quote it: '*.pdf'."])
    with open_store() as store:
        result = store.search(" ".join(query) if query else None, **options)
    warn(result.notes)
    if json:
        return print_json(result)
    if not result.hits:
        say("No passage matches.")
    elif result.weak:
        warn(["Nothing matches well. These are only the nearest passages, and their scores are relative."])
    for rank, hit in enumerate(result.hits, 1 + options["offset"]):
        _show(f"{rank}.", hit, hit.text, f"  ({hit.score:.2f})")
        if explain:
            stages = (f"{stage} #{each.rank} ({each.score:.2f})" for stage, each in hit.explanation.items())
            say(f"   {', '.join(stages)}", "cyan")
        say("")
    return None


@command
@click.argument("question", nargs=-1, required=True)
@click.option("--chat", is_flag=True, help="Take follow-up questions until an empty line.")
@llm_options
@_path
@_filters
def ask(question: tuple[str, ...], chat: bool, json: bool, **filters: Any) -> None:
    """Answer a question from the documents, with citations."""
    if chat and json:
        raise click.UsageError("--chat is for people, and --json for programs. Give one.")
    asked, history = " ".join(question), list[tuple[str, str | None]]()
    with open_store() as store:
        while asked:
            for piece in store.ask_stream(asked, history=history, **filters):
                if not isinstance(piece, str):
                    answer = piece
                elif not json:
                    say(piece, "bright_black", stderr=True, end="")  # Its citations are not checked yet.
            if answer.model and not json:
                say("\n", stderr=True)
            warn(answer.notes)
            print_json(answer) if json else _show_answer(answer)
            history.append((asked, answer.answer))
            if chat:
                say("\n> ", stderr=True, end="")
            asked = sys.stdin.readline().strip() if chat else ""


@command
@click.argument("query", nargs=-1, required=True)
@click.option("--tokens", default=2000, metavar="N", help="The most that the text may take.  [default: 2000]")
@click.option("--widen", type=click.Choice(["neighbours", "table", "page", "none"]), default="neighbours")
@_path
@_filters
def context(query: tuple[str, ...], json: bool, **options: Any) -> None:
    """Print numbered passages for your own chat model's prompt, each widened to what is around it."""
    with open_store() as store:
        found = store.context(" ".join(query), **options)
    warn(found.notes)
    print_json(found) if json else say(found.text)


@command
@click.argument("file")
@click.option("--page", default=1, metavar="N", help="A file that has no pages is divided into numbered parts.")
def read(file: str, page: int, json: bool) -> None:
    """Print one page of an indexed document."""
    with open_store() as store:
        found = store.read(file, page)
    print_json(found) if json else say(found.text)


@command
@click.argument("query", nargs=-1, required=True)
@click.option("--path", "file", metavar="FILE", required=True, help="The file that you expected to find.")
@click.option("--page", type=int, metavar="N", help="Its page.")
@_ranking
@click.option("--filter", "path", metavar="GLOB", help="The --path that the search had.")
@_filters
def why(query: tuple[str, ...], json: bool, **options: Any) -> None:
    """Say why a passage ranks where it does, or is missing."""
    with open_store() as store:
        found = store.why(" ".join(query), **options)
    warn(found.notes)
    if json:
        return print_json(found)
    say(f"{found.verdict.replace('_', ' ').capitalize()}. {found.reason}", bold=True)
    if found.hit:
        say("")
        _show("Its best passage:", found.hit, found.hit.text)
        say("")
        rows = ([stage, each.rank, f"{each.score:.3f}"] for stage, each in found.hit.explanation.items())
        print_table([["stage", "rank", "score"], *rows])
    return None


def _wrapped(text: str, indent: str = "") -> str:
    width = min(shutil.get_terminal_size().columns, 100)
    lines = reflowed(text).split("\n")
    return textwrap.indent("\n".join(textwrap.fill(line, width - len(indent)) for line in lines), indent)


def _show(label: str, hit: Hit, text: str | None, after: str = "") -> None:
    say(f"{label} {short(hit.path)}, {hit.printed_place}{after}", bold=True)
    say(_wrapped(text or (f"[a figure] {hit.caption or ''}" if hit.kind == "figure" else "[a picture]"), "   "))


def _show_answer(answer: Answer) -> None:
    if answer.answer is None:
        say(f"No answer found{f': {answer.missing}' if answer.missing else ''}.", bold=True)
        for hit in answer.nearest:
            say("")
            _show("Nearest:", hit, hit.text and textwrap.shorten(hit.text, 300, placeholder=" …"))
        return
    if answer.short:
        say(f"{answer.short}\n", bold=True)
    say(answer.answer if answer.model else "\n".join(_wrapped(line) for line in answer.answer.split("\n")))
    for citation in answer.citations:
        say("")
        if answer.model:
            _show(f"[{citation.number}]", citation, citation.quote and f"“{citation.quote}”")
        else:
            say(f"{short(citation.path)}, {citation.printed_place}", bold=True)
