"""What runs a training loop: threads, input queues, hooks, and sessions that look after themselves."""
