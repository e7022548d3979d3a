"""A package, so that its stack stops when its last test has run."""
