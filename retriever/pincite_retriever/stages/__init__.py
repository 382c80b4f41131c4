"""The stages of a search. Each file holds one, and `search.rank` calls them in order."""
