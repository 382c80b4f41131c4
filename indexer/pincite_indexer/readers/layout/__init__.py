"""From words scattered on a page to text in reading order."""
