from reviewapp.runs.models.calls import Call
from reviewapp.runs.models.receipts import Receipt
from reviewapp.runs.models.reviews import Decision, Review
from reviewapp.runs.models.runs import Branch, Run, Step

__all__ = ["Branch", "Call", "Decision", "Receipt", "Review", "Run", "Step"]
