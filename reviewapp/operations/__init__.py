"""What an operator sees and relies on: request logs, metrics, and connections that survive a restart."""
