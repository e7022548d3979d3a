"""Approved reports: who approved them, as files, and by email."""
