"""Turns a PDF page's text layer into lines of words that say what a person sees on the page."""
