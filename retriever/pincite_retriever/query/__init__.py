"""Query understanding: what was typed is spelled right, split into names and topic, and turned into keywords."""
