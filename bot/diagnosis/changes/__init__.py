"""What changed between a task's last success and its failure, and what has changed since."""
