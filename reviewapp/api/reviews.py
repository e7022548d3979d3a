from typing import Any, Literal
from uuid import UUID

from ninja import Query, Router

from reviewapp.api.app import Paging, Request, idempotent
from reviewapp.api.schemas import BranchOut, DecisionIn, DecisionOut, EditIn, Page, ReviewOut
from reviewapp.engine.kinds import Answer
from reviewapp.errors import Invalid
from reviewapp.runs.actions.decide import decide
from reviewapp.runs.actions.edit import edit_state
from reviewapp.runs.selectors import visible

router = Router(tags=["Reviews"])


@router.get("/reviews", response=Page[ReviewOut])
def list_reviews(
    request: Request,
    paging: Query[Paging],
    status: Literal["open", "decided", "withdrawn"] | None = None,
    branch: UUID | None = None,
    run: UUID | None = None,
) -> Any:
    """Oldest first."""
    filters = {"status": status, "branch": branch, "branch__run": run}
    found = visible.reviews_for(request.auth).filter(**{name: value for name, value in filters.items() if value})
    return paging.of(found.select_related("branch", "decision").order_by("created_at", "pk"), ReviewOut.of)


@router.get("/reviews/{id}", response=ReviewOut)
def get_review(request: Request, id: UUID) -> Any:
    return ReviewOut.of(visible.get_review(request.auth, id))


@router.post("/reviews/{id}/decision", response=DecisionOut)
def decide_review(request: Request, id: UUID, body: DecisionIn) -> Any:
    """With `answer`, `value` is the graph's own resume value."""
    if body.action == "answer" and "value" not in body.model_fields_set:
        raise Invalid("An answer needs a value.")
    if body.action != "answer" and body.value is not None:
        raise Invalid(f"{body.action} takes no value. To send one, use the action answer.")
    answer = Answer(body.action, body.value, body.reason or "")
    return idempotent(
        request, lambda: DecisionOut.of(decide(actor=request.auth, review_id=id, version=body.version, answer=answer))
    )


@router.post("/reviews/{id}/edit", response=BranchOut)
def edit_review(request: Request, id: UUID, body: EditIn) -> Any:
    """`patch` replaces state keys. The review stays open, under a new version."""

    def edit() -> BranchOut:
        reason = body.reason or ""
        return BranchOut.of(
            edit_state(actor=request.auth, review_id=id, version=body.version, patch=body.patch, reason=reason)
        )

    return idempotent(request, edit)
