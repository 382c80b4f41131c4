"""The gateway's HTTP side: its routes, and the guard in front of every route."""
