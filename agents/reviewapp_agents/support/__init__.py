"""A support agent that looks up an order, refunds it and emails the customer."""

from reviewapp_agents.support.agent import Email, Sender, create_support_agent
from reviewapp_agents.support.shop import Order, SampleShop, Shop

__all__ = ["Email", "Order", "SampleShop", "Sender", "Shop", "create_support_agent"]
