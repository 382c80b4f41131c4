"""Evaluation: how often search finds what a labelled set says it should."""
