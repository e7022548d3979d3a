"""Live updates: Postgres notifications, relayed to the sockets of this process."""
