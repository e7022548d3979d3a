from dataclasses import asdict, dataclass, fields
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import QueryDict

from reviewapp.runs.models import Review
from reviewapp.runs.selectors.visible import reviews_for

ORDER = ("-priority", "created_at", "id")


@dataclass(frozen=True)
class QueueFilter:
    """Each field is a parameter of the queue's address."""

    q: str = ""
    graph: str = ""
    kind: str = ""
    assignee: str = ""
    status: str = ""

    @classmethod
    def read(cls, query: QueryDict) -> "QueueFilter":
        return cls(**{field.name: query.get(field.name, "").strip() for field in fields(cls)})

    @property
    def query(self) -> str:
        """What to put after an address so that it keeps this filter."""
        encoded = urlencode({name: value for name, value in asdict(self).items() if value})
        return f"?{encoded}" if encoded else ""

    @property
    def narrows(self) -> bool:
        return bool(self.q or self.graph or self.kind or self.assignee)

    @property
    def shows_closed(self) -> bool:
        return self.status == "closed"


def queue_for(user: User, chosen: QueueFilter | None = None) -> QuerySet[Review]:
    chosen = chosen or QueueFilter()
    if chosen.shows_closed:
        reviews = reviews_for(user).exclude(status=Review.Status.OPEN).order_by("-closed_at", "id")
    else:
        reviews = reviews_for(user).filter(status=Review.Status.OPEN).order_by(*ORDER)
    if chosen.graph:
        reviews = reviews.filter(graph=chosen.graph)
    if chosen.kind:
        reviews = reviews.filter(kind=chosen.kind)
    if chosen.assignee:
        reviews = reviews.filter(assignee=user if chosen.assignee == "me" else None)
    for word in chosen.q.split()[:10]:
        reviews = reviews.filter(
            Q(title__icontains=word) | Q(why__icontains=word) | Q(branch__run__title__icontains=word)
        )
    return reviews


def with_row_details(reviews: QuerySet[Review]) -> QuerySet[Review]:
    """Join what a row shows, and leave out the columns that may hold megabytes."""
    return reviews.select_related("branch__run", "assignee", "decision").defer(
        *("payload", "response_schema", "tool_schemas", "suggested_fork", "decision__value"),
        *("branch__activity", "branch__patch", "branch__next_input", "branch__run__input"),
    )


def neighbours(user: User, review: Review, chosen: QueueFilter) -> tuple[Review | None, Review | None]:
    """Return the open reviews before and after this one. After the last comes the first."""
    others = queue_for(user, chosen).filter(status=Review.Status.OPEN).exclude(pk=review.pk).only("id")
    later = Q(priority__lt=review.priority) | Q(
        Q(created_at__gt=review.created_at) | Q(created_at=review.created_at, id__gt=review.pk),
        priority=review.priority,
    )
    return others.exclude(later).last(), others.filter(later).first() or others.first()
