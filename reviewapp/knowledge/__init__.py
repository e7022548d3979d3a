"""Documents, how they are read, and search over their passages."""
