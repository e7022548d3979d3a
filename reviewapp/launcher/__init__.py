"""The `reviewapp` command: the embedded Postgres, and the processes that run on it."""
