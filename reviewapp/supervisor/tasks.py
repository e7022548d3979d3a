from uuid import UUID

from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from reviewapp.supervisor.reasoning import EXPLAIN, explain
from reviewapp.supervisor.receivers import SUPERVISE


@app.task(name=SUPERVISE, retry=RetryStrategy(max_attempts=5, linear_wait=10))
def supervise_review(review: str, version: str, may_act: bool) -> None:
    from reviewapp.supervisor.supervise import supervise  # every process finds this module, and forks need LangGraph

    supervise(review_id=UUID(review), version=version, may_act=may_act)


@app.task(name=EXPLAIN)
def explain_advice(advice: int) -> None:
    explain(advice)
