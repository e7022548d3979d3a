"""Tell people and programs of new, assigned and overdue reviews."""
