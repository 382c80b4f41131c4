"""These commands change which model a store uses."""

import sys
from itertools import zip_longest
from statistics import mean

import click

from pincite.cli.common import command, open_store, ray_option
from pincite.cli.terminal import print_json, print_table, progress_bars, say, warn
from pincite_indexer.progress import counted

DRAWN = 100


@command
def list_command(json: bool) -> None:
    """Show the store's spaces, and the others on offer."""
    with open_store() as store:
        own = store.status().spaces
        offered = [space.id for space in store.gateway.capabilities() if space.id not in {each.id for each in own}]
    if json:
        return print_json({"spaces": own, "offered": offered})
    rows = (
        [each.id, each.descriptor.embedders[0].model, each.vectors, each.backlog, "serves text" * each.serving]
        for each in own
    )
    print_table([["space", "model", "vectors", "backlog", ""], *rows])
    return say(f"\nAlso on offer: {', '.join(offered) or 'none'}.")


@command
@click.argument("space", metavar="ID")
@ray_option
def add(space: str, ray: str | None, json: bool) -> None:
    """Fill a space from the catalog, while searches go on using the current one."""
    with open_store() as store, progress_bars() as progress:
        report = store.add_space(space, ray=ray, progress=progress)
    if json:
        print_json(report)
    elif not (report.waiting or report.unsent):
        say(f"Space {space} is complete. Next: `pincite spaces compare`, or `pincite spaces use {space}`.")
    sys.exit(3 if report.waiting or report.unsent else 0)


@command
@click.argument("space", metavar="ID")
def use(space: str, json: bool) -> None:
    """Switch text searches to a space that is completely filled."""
    with open_store() as store:
        before = store.use_space(space)
    done = f"Space {space} now serves searches. To undo: pincite spaces use {before}"
    print_json({"serving": space, "before": before}) if json else say(done)


@command
@click.argument("space", metavar="ID")
def drop(space: str, json: bool) -> None:
    """Delete a space's vectors."""
    with open_store() as store:
        store.drop_space(space)
    print_json({"dropped": space}) if json else say(f"Dropped space {space}.")


@command
@click.argument("names", metavar="[A B]", nargs=-1)
@click.option("--query", "-q", "queries", multiple=True, help="Show each space's hits for this. May be repeated.")
@click.option("-k", default=5, metavar="N", help="How many hits.  [default: 5]")
def compare(names: tuple[str, ...], queries: tuple[str, ...], k: int, json: bool) -> None:
    """Compare the vector searches of text spaces, on your queries or on some drawn from the documents."""
    from pincite_retriever.evaluation.generate import draw

    with open_store() as store:
        compared = names or [space.id for space in store.status().spaces if "text" in space.descriptor.lanes]
        if len(compared) < 2:
            raise click.UsageError("A comparison needs two spaces. Fill a second with `pincite spaces add ID`.")
        drawn = [] if queries else draw(store.reader(), DRAWN)
        asked = list(queries) or [str(each["question"]) for each in drawn]
        if not asked:
            raise click.UsageError("The documents have no sentences to draw queries from. Give some with --query.")
        results = [{name: store.search(query, k=k, mode="vector", space=name) for name in compared} for query in asked]
    warn(dict.fromkeys(note for each in results for result in each.values() for note in result.notes))
    found = [{name: result.hits for name, result in each.items()} for each in results]
    shared = mean(len(set.intersection(*({hit.chunk_id for hit in hits} for hits in each.values()))) for each in found)
    recalled = {
        name: mean(
            any(hit.path == source["file"] and [hit.page] == source.get("pages", [None]) for hit in each[name])
            for source, each in zip(drawn, found, strict=True)
        )
        for name in (compared if drawn else [])
    }
    if json:
        shown = [{"query": query, "hits": each} for query, each in zip(queries, found, strict=False)]
        summary = {"spaces": compared, "shared_hits": shared, "generated": bool(drawn), "found_source": recalled}
        return print_json(summary | {"queries": shown})
    for query, each in zip(queries, found, strict=False):
        say(query, bold=True)
        columns = ([name, *(hit.citation for hit in hits)] for name, hits in each.items())
        print_table(zip_longest(*columns, fillvalue=""))
        say("")
    if drawn:
        say(f"On {counted(len(drawn), 'generated question')}, the source is in the top {k} for:")
        print_table([[name, f"{share:.0%}"] for name, share in recalled.items()])
    return say(f"They share {shared:.1f} of their top {k} hits, on average.")


spaces = click.Group("spaces", [list_command, add, use, drop, compare], help="Add, compare, switch and drop spaces.")
