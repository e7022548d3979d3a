"""A LangGraph project for tests that run real processes."""

from pathlib import Path

CONFIG = Path(__file__).with_name("langgraph.json")
