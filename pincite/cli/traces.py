"""These commands inspect and replay the gateway's calls."""

import sys
from dataclasses import asdict
from datetime import datetime
from typing import Any

import click

from pincite.cli.common import command, open_gateway
from pincite.cli.terminal import print_json, print_table, say
from pincite_indexer.progress import counted


@command
@click.argument("trace_id", metavar="[ID]", required=False)
@click.option("-n", "--limit", type=click.IntRange(1, 10**6), default=20, metavar="N", help="How many.  [default: 20]")
@click.option("--clear", is_flag=True, help="Delete them all.")
def traces(trace_id: str | None, limit: int, clear: bool, json: bool) -> None:
    """List the gateway's latest calls, or show one."""
    if clear and trace_id:
        raise click.UsageError("--clear deletes every trace, so it takes no ID.")
    gateway = open_gateway()
    if clear:
        cleared = gateway.traces.clear()
        return print_json({"cleared": cleared}) if json else say(f"Deleted {counted(cleared, 'trace')}.")
    if trace_id:
        trace = gateway.traces.get(trace_id)
        return print_json(trace) if json else _show(trace)
    recent = [_summary(trace) for trace in gateway.traces.recent(limit)]
    if json:
        return print_json({"traces": recent})
    if not recent:
        return say("There are no traces in this store.")
    columns = ["id", "started", "kind", "model", "outcome", "latency_ms", "cost"]
    return print_table([columns, *([_facts(trace)[name] for name in columns] for trace in recent)])


@command
@click.argument("trace_id", metavar="ID")
@click.option("--model", metavar="A", help="Send it to this alias instead.")
@click.option("--compare", metavar="A,B", help="Send it to each of these aliases, and show them side by side.")
def replay(trace_id: str, model: str | None, compare: str | None, json: bool) -> None:
    """Send a traced call again, and show a summary."""
    if model and compare:
        raise click.UsageError("Give --model or --compare, not both.")
    gateway = open_gateway()
    old, relay = gateway.traces.get(trace_id), gateway.relay()
    aliases = [alias.strip() for alias in compare.split(",")] if compare else [model]
    for alias in filter(None, aliases):
        gateway.aliases.replicas(alias)  # This raises for a misspelt alias before any call is paid for.
    replays = [_summary(asdict(relay.loop.run(relay.replay(old, alias)))) for alias in aliases]
    print_json({"replays": replays} if compare else replays[0]) if json else _side_by_side(replays)
    sys.exit(any(each["outcome"] != "ok" for each in replays))


def _summary(trace: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in trace.items() if key != "request"}


def _facts(trace: dict[str, Any]) -> dict[str, Any]:
    facts = {key: trace[key] for key in ("id", "kind", "model", "outcome", "error", "latency_ms")}
    facts["started"] = datetime.fromtimestamp(trace["started"]).isoformat(" ", "seconds")
    facts["cost"] = None if trace["cost"] is None else f"{trace['cost']:.8f}"
    return facts | dict(trace["summary"]) | dict(trace["usage"] or {})


def _side_by_side(traces: list[dict[str, Any]]) -> None:
    facts = list(map(_facts, traces))
    names = dict.fromkeys(name for each in facts for name, value in each.items() if value is not None)
    print_table([[name, *(each.get(name) for each in facts)] for name in names])


def _show(trace: dict[str, Any]) -> None:
    _side_by_side([trace])
    if trace["steps"]:
        columns = ["replica", "protocol", "outcome", "latency_ms"]
        rows = ([number, *map(step.get, columns)] for number, step in enumerate(trace["steps"], 1))
        say("")
        print_table([["attempt", *columns], *rows])
    say("\nThe request is kept: --json shows it." if trace["request"] else "\nOnly this summary is kept.")
