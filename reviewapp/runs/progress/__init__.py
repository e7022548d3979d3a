"""What a worker writes while it moves a branch on. Every write here is fenced by the branch's epoch."""
