"""A chat model that follows rules, so that the bundled agents work with no API key."""

from reviewapp_agents.offline.model import Conversation, OfflineModel, Rule, call, reply

__all__ = ["Conversation", "OfflineModel", "Rule", "call", "reply"]
