"""Search by meaning beside keywords. It is off unless REVIEWAPP_EMBEDDING_MODEL is set."""
