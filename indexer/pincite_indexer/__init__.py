"""The indexer: files become chunks in a catalog, and the catalog feeds a keyword index and a vector index."""
