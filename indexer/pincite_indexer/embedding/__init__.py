"""Embedding: gives each chunk a vector in each space, and checks that the vector belongs there."""
