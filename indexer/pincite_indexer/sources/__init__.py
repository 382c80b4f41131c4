"""Finds the files that a store should hold. It walks the folders, and leaves out what is ignored."""
