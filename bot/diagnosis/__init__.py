"""From evidence to findings. Rules are pure functions: they ask for queries and never send requests."""
