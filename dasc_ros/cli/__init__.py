"""The `dasc` command: a thin front end that parses, prints and sets the exit status."""
