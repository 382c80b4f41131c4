"""Prometheus metrics, counted from the traces as each call ends."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from pincite_gateway.http.guard import Guard, RouteRule
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.tracing.traces import Trace

RULES = {"GET /metrics": RouteRule(is_store_wide=True)}


def routes(gateway: InProcessGateway, guard: Guard) -> APIRouter:
    router, registry = APIRouter(tags=["operations"]), CollectorRegistry()
    calls = Counter("pincite_calls", "Model calls.", ["kind", "model", "outcome"], registry=registry)
    failures = Counter("pincite_failed_attempts", "Attempts that failed.", ["model", "replica"], registry=registry)
    seconds = Histogram("pincite_call_seconds", "The time that calls took.", ["kind"], registry=registry)
    tokens = Counter("pincite_tokens", "Tokens, as providers report them.", ["model"], registry=registry)
    cost = Counter("pincite_cost", "Cost, at the configured prices.", ["model"], registry=registry)
    refusals = Counter("pincite_refusals", "Requests refused before they were read.", ["code"], registry=registry)
    in_flight = Gauge("pincite_in_flight", "Slots of the concurrency pool that are taken.", registry=registry)

    def count(trace: Trace) -> None:
        # Each label is kept in memory for good, so names that callers make up must not become labels.
        model = trace.model if trace.model in gateway.aliases.all() else "unknown"
        calls.labels(trace.kind, model, trace.outcome).inc()
        seconds.labels(trace.kind).observe(trace.latency_ms / 1000)
        for step in trace.steps:
            if step.outcome != "ok":
                failures.labels(model, step.replica).inc()
        if isinstance(used := (trace.usage or {}).get("total_tokens"), int) and used > 0:
            tokens.labels(model).inc(used)
        if trace.cost and trace.cost > 0:
            cost.labels(model).inc(trace.cost)

    gateway.tracer.listeners.append(count)
    guard.on_refusal = lambda code: refusals.labels(code).inc()
    in_flight.set_function(lambda: guard.in_flight)

    @router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        """Returns the Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return router
