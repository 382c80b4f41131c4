"""Sources: which files a store should hold. This walks the folders, and leaves out what is ignored or was removed."""
