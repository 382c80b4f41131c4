"""The Milvus back end. The indexer sends it all that a search reads, so a retriever can be stateless.

Collection        Has a row for each
PREFIX__chunks    chunk, with its terms for BM25 and its passage
PREFIX__wholes    whole document, or stretch of a long one, with its terms
PREFIX__space_ID  chunk that has a vector in that space
PREFIX__records   document, with its path and pages; row 0 holds the `State`
"""
