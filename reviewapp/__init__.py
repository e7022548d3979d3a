"""Review, correct and fork long-running LangGraph agents."""
