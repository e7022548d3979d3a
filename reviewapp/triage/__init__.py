"""Working the queue together: claims, assignment, priority, comments, presence, bulk decisions and deadlines."""
