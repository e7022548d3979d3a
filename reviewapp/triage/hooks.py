"""Sent inside the transaction that makes the change. Receivers should only write rows and queue jobs."""

from django.dispatch import Signal

review_assigned = Signal()
"""With `review`, whose `assignee` is set, and `actor`. Not sent when people take a review themselves."""

review_overdue = Signal()
"""Once a review, with `review`, `outcome` ("escalated" or "rejected") and `users`, to whom it was escalated."""
