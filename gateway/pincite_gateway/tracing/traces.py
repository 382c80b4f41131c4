"""A trace: what one call asked, each attempt to answer it, and a summary. It never holds a vector."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pincite_gateway.errors import PinciteError
from pincite_gateway.settings import Replica


def new_trace_id() -> str:
    """It starts with the time, so that IDs sort by age."""
    return f"{time.time_ns() // 1000:014x}{os.urandom(5).hex()}"


@dataclass(slots=True)
class Step:
    """One attempt on one replica. The replica is a number: a trace holds no address."""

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
    kind: str  # "embeddings" and "chat" for the OpenAI routes; else the purpose of one of Pincite's own calls
    model: str = ""
    id: str = field(default_factory=new_trace_id)
    started: float = field(default_factory=time.time)
    outcome: str = "ok"
    error: str | None = None
    latency_ms: float = 0
    usage: dict[str, Any] | None = None
    cost: float | None = None
    summary: dict[str, Any] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    request: dict[str, Any] | None = None  # never kept for Pincite's own calls, so no document lives on here

    @contextmanager
    def step(self, number: int, replica: Replica) -> Iterator[Step]:
        self.steps.append(Step(number, replica.protocol))
        with _timed(self.steps[-1]):
            yield self.steps[-1]

    def total_usage(self) -> dict[str, Any] | None:
        usages = [step.usage for step in self.steps if step.usage is not None]
        return _summed(usages) if usages else None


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
            trace.error = str(error) if trace.request else None  # a provider's message may quote its input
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


def _summed(usages: list[dict[str, Any]]) -> dict[str, Any]:
    total = dict(usages[0])
    for usage in usages[1:]:
        for key, value in usage.items():
            if isinstance(value, int | float) and isinstance(total.get(key), int | float):
                value += total[key]
            elif isinstance(value, dict) and isinstance(total.get(key), dict):
                value = _summed([total[key], value])
            total[key] = value
    return total
