"""Assemble the support agent: look_up, triage, refund, send_email, book."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NotRequired
from uuid import uuid4

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Checkpointer
from typing_extensions import TypedDict

from reviewapp_agents.markers import declare, idempotency_key
from reviewapp_agents.offline import OfflineModel
from reviewapp_agents.support.shop import Order, SampleShop, Shop
from reviewapp_agents.support.triage import resolve, resolve_by_rule

_ORDER_NUMBER = re.compile(r"(?:order|#)\W{0,3}(\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class Email:
    to: str
    subject: str
    body: str
    key: str
    """The same whenever this run sends this email, so that a mail service can drop a repeat."""


Sender = Callable[[Email], None]


class Ticket(TypedDict):
    ticket: str
    order_id: NotRequired[str]


class State(Ticket, total=False):
    order: Order
    amount: str
    refund_due: bool
    reply: str
    refund_reference: str
    emailed: str
    booked: float


def create_support_agent(
    send: Sender, model: BaseChatModel | None = None, shop: Shop | None = None, *, checkpointer: Checkpointer = None
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Build the support graph. With no `model` it goes by rules, and with no `shop` it serves the sample orders."""
    orders = shop or SampleShop()
    judge = model or OfflineModel(rule=resolve_by_rule)

    def look_up(state: State) -> dict[str, Any]:
        named = _ORDER_NUMBER.search(state["ticket"])
        order_id = state.get("order_id") or (named[1] if named else "")
        if not order_id:
            raise LookupError("The ticket names no order. Set order_id, then retry.")
        order = orders.find(order_id)
        if order is None:
            raise LookupError(f"There is no order {order_id}. Correct order_id, then retry.")
        return {"order_id": order_id, "order": order, "amount": order["total"]}

    def triage(state: State) -> dict[str, Any]:
        resolution = resolve(judge, state["ticket"], state["order"])
        if resolution.refund and state["order"]["status"] == "refunded":
            raise ValueError(f"The model wants to refund order {state['order_id']}, which is already refunded.")
        return {"refund_due": resolution.refund, "reply": resolution.reply}

    def refund(state: State) -> dict[str, Any]:
        return {"refund_reference": orders.refund(state["order_id"], _key())}

    def send_email(state: State) -> dict[str, Any]:
        address = state["order"]["email"]
        send(Email(address, f"Your order {state['order_id']}", state["reply"], _key()))
        return {"emailed": address}

    def book(state: State) -> dict[str, Any]:
        return {"booked": float(state["amount"]) if state.get("refund_reference") else 0.0}

    builder = StateGraph(State, input_schema=Ticket)
    for node in (look_up, triage, refund, send_email, book):
        builder.add_node(node.__name__, node, input_schema=State)
    builder.add_edge(START, "look_up").add_edge("look_up", "triage")
    builder.add_conditional_edges("triage", _after_triage, ["refund", "send_email"])
    builder.add_edge("refund", "send_email").add_edge("send_email", "book").add_edge("book", END)
    return declare(
        builder.compile(checkpointer=checkpointer),
        reads=["look_up"],
        effects=["refund", "send_email"],
        # The wording is left out: a fork whose model words the same news differently must not tell it again.
        inputs={"look_up": ["ticket", "order_id"], "refund": ["order_id"], "send_email": ["order_id", "refund_due"]},
        reads_corrections=True,
    )


def _after_triage(state: State) -> str:
    return "refund" if state["refund_due"] else "send_email"


def _key() -> str:
    return idempotency_key() or uuid4().hex  # outside Reviewapp there is no ledger to give one
