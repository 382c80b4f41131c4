"""The stages of a search. Each file is one stage, and is named as it is in a hit's explanation."""
