"""The relay takes an OpenAI-shaped call to an alias's replicas, checks what comes back, and traces it."""
