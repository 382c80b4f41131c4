"""Tracing: a record of each call to a model, and the log that keeps those records."""
