"""Apply retention to stored state. docs/pruning.md says what is kept."""
