"""The routes of LangGraph's server, for `langgraph_sdk` and Agent Inbox."""
