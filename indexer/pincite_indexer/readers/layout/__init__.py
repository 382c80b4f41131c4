"""Layout analysis: turns the words scattered on a page into text in reading order."""
