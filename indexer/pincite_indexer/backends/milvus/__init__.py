"""The Milvus back end. The indexer sends it all that a search reads, so a retriever needs no files of its own.

Collection        A row for each
PREFIX__chunks    chunk: its terms for BM25, and its passage
PREFIX__wholes    whole document, or stretch of a long one: its terms
PREFIX__space_ID  chunk that has a vector in that space
PREFIX__records   piece of what the catalog says of a document; and row 0, the `State`
"""
