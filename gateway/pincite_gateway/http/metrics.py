"""Prometheus metrics, counted from the traces as each call ends."""

from collections.abc import Callable

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.tracing.traces import Trace


class Metrics:
    def __init__(self, gateway: InProcessGateway, in_flight: Callable[[], float]) -> None:
        registry = self._registry = CollectorRegistry()
        self._aliases = gateway.aliases.all()
        self._calls = Counter("pincite_calls", "Model calls.", ["kind", "model", "outcome"], registry=registry)
        self._failures = Counter(
            "pincite_failed_attempts", "Attempts that failed.", ["model", "replica"], registry=registry
        )
        self._seconds = Histogram("pincite_call_seconds", "The time that calls took.", ["kind"], registry=registry)
        self._tokens = Counter("pincite_tokens", "Tokens, as providers report them.", ["model"], registry=registry)
        self._cost = Counter("pincite_cost", "Cost, at the configured prices.", ["model"], registry=registry)
        self.refusals = Counter(
            "pincite_refusals", "Requests refused before they were read.", ["code"], registry=registry
        )
        Gauge("pincite_in_flight", "Slots of the concurrency pool that are taken.", registry=registry).set_function(
            in_flight
        )
        gateway.tracer.listeners.append(self._count)

    def routes(self) -> APIRouter:
        router = APIRouter(tags=["operations"])

        @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
        async def metrics() -> Response:
            """Prometheus metrics."""
            return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

        return router

    def _count(self, trace: Trace) -> None:
        model = trace.model if trace.model in self._aliases else "unknown"  # a caller must not mint labels
        self._calls.labels(trace.kind, model, trace.outcome).inc()
        self._seconds.labels(trace.kind).observe(trace.latency_ms / 1000)
        for step in trace.steps:
            if step.outcome != "ok":
                self._failures.labels(model, step.replica).inc()
        tokens = (trace.usage or {}).get("total_tokens")
        if isinstance(tokens, int) and tokens > 0:
            self._tokens.labels(model).inc(tokens)
        if trace.cost and trace.cost > 0:
            self._cost.labels(model).inc(trace.cost)
