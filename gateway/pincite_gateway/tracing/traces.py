"""A trace holds one call's request, each attempt to answer it, and a summary. It never holds a vector."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from pincite_gateway.clients import current_client
from pincite_gateway.errors import PinciteError
from pincite_gateway.settings import Replica


def new_trace_id() -> str:
    """An ID starts with the time, so that IDs sort by age."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(5).hex()}"


@dataclass(slots=True)
class Step:
    """A step is one attempt on one replica. It names the replica by number, to keep addresses out of traces."""

    replica: int
    protocol: str
    outcome: str = "ok"
    latency_ms: float = 0
    usage: dict[str, Any] | None = None
    cost: float | None = None

    def bill(self, replica: Replica, usage: object) -> None:
        if isinstance(usage, dict):
            self.usage = usage
            read = usage.get("prompt_tokens", usage.get("total_tokens"))
            pairs = (replica.input_price, read), (replica.output_price, usage.get("completion_tokens"))
            costs = [price * tokens / 1e6 for price, tokens in pairs if price is not None and isinstance(tokens, int)]
            self.cost = sum(costs) if costs else None


@dataclass(slots=True)
class Trace:
    kind: str  # This is "embeddings" or "chat" for an OpenAI route, or else a purpose, such as "query".
    model: str = ""
    id: str = field(default_factory=new_trace_id)
    started: float = field(default_factory=time.time)
    client: str = field(default_factory=lambda: current_client.get().name)
    outcome: str = "ok"
    error: str | None = None
    latency_ms: float = 0
    usage: dict[str, Any] | None = None
    cost: float | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    # Only an HTTP client's request is kept. The indexer's are not, or a removed document's text would stay in traces.
    request: dict[str, Any] | None = None

    @contextmanager
    def step(self, number: int, replica: Replica) -> Iterator[Step]:
        self.steps.append(Step(number, replica.protocol))
        with _timed(self.steps[-1]):
            yield self.steps[-1]

    def total_usage(self) -> dict[str, Any] | None:
        usages = [step.usage for step in self.steps if step.usage is not None]
        return reduce(_added, usages) if usages else None


class Tracer:
    def __init__(self) -> None:
        self.listeners: list[Callable[[Trace], object]] = []

    @contextmanager
    def record(self, trace: Trace) -> Iterator[Trace]:
        try:
            with _timed(trace):
                yield trace
        except PinciteError as error:
            error.trace_id = trace.id
            trace.error = str(error) if trace.request else None  # A provider's message may quote the input.
            raise
        finally:
            trace.usage = trace.total_usage()
            costs = [step.cost for step in trace.steps if step.cost is not None]
            trace.cost = sum(costs) if costs else None
            for listener in self.listeners:
                listener(trace)


@contextmanager
def _timed(record: Step | Trace) -> Iterator[None]:
    started = time.perf_counter()
    try:
        yield
    except BaseException as error:
        record.outcome = getattr(error, "code", "internal_error") if isinstance(error, Exception) else "cancelled"
        raise
    finally:
        record.latency_ms = round(1000 * (time.perf_counter() - started), 2)


def _added(total: Any, more: Any) -> Any:
    """Add up two usage reports, whose counts may be nested. A value that is not a count is replaced."""
    if isinstance(total, dict) and isinstance(more, dict):
        return total | {key: _added(total.get(key), value) for key, value in more.items()}
    return total + more if isinstance(total, int | float) and isinstance(more, int | float) else more
