"""The retriever: finds the passages that answer a query."""
