"""Tracing records each call to a model, and keeps those records in a log."""
