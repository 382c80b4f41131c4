"""The gateway's HTTP routes, and the guard that stands in front of every route."""
