"""The pipeline: every operation that changes a store or reports on it. `indexer.py` runs the steps in order."""
