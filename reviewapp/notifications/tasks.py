from uuid import UUID

from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from reviewapp.notifications import outbox
from reviewapp.notifications.announce import ANNOUNCE, announce

# For trouble with the database. The outbox has its own, longer retries for receivers.
_RETRY = RetryStrategy(max_attempts=5, linear_wait=10)


@app.task(name=ANNOUNCE, retry=_RETRY)
def announce_review(occasion: str, topic: str, review: str, users: list[int], note: str) -> None:
    announce(occasion=UUID(occasion), topic=topic, review_id=UUID(review), users=users, note=note)


@app.task(name=outbox.SEND, retry=_RETRY)
def send_notifications(destination: int) -> None:
    outbox.send_due(destination)


@app.periodic(cron="43 3 * * *")
@app.task(name="reviewapp.forget_notifications")
def forget_notifications(timestamp: int) -> None:
    outbox.forget_old()
