"""The default back end: Tantivy and FAISS, in files beside the catalog."""
