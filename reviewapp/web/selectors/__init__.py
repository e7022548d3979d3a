"""The queries that only pages need."""
