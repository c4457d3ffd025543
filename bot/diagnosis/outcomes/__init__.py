"""Each task's role and each run's outcome. Every answer and alert judges runs by this, so all agree."""
