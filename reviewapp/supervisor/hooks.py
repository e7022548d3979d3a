from django.dispatch import Signal

person_called = Signal()
"""With `review` and `why`, inside the transaction: a new review that the supervisor might have decided stays open."""
