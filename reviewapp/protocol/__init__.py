"""LangGraph's server protocol in our terms. Its thread is our run, and its run is a stretch of one branch."""
