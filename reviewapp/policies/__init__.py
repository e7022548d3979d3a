"""What admins demand of decisions. `runs.policing` enforces it, and `triage` keeps the deadlines."""
