"""The web UI: pages rendered on the server, with each search in its URL."""
