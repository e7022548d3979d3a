"""Where orders come from, and where refunds go."""

from typing import Literal, Protocol

from typing_extensions import TypedDict


class Order(TypedDict):
    id: str
    email: str
    item: str
    total: str
    status: Literal["delivered", "refunded"]


class Shop(Protocol):
    def find(self, order_id: str) -> Order | None: ...

    def refund(self, order_id: str, key: str) -> str:
        """Pay the whole order back, at most once for each `key`, and return the refund's reference."""


class SampleShop:
    """Three invented orders. It moves no money and remembers nothing, so a demo can be run again and again."""

    ORDERS = (
        Order(id="1001", email="customer-1001@example.com", item="desk lamp", total="35.00", status="delivered"),
        # Its total has a decimal comma, which the agent's last node cannot read. That is the demo's failure.
        Order(id="1002", email="customer-1002@example.com", item="kettle", total="49,90", status="delivered"),
        Order(id="1003", email="customer-1003@example.com", item="umbrella", total="18.00", status="refunded"),
    )

    def find(self, order_id: str) -> Order | None:
        return next((order for order in self.ORDERS if order["id"] == order_id), None)

    def refund(self, order_id: str, key: str) -> str:
        return f"R-{key[:8].upper()}"
