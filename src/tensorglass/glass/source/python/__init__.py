"""Reading Python with no import: facts about each file, then names and calls across files."""
