"""The only code that knows LangGraph's runtime, its tables or its private names."""
