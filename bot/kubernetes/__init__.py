"""Kubernetes as an optional, read-only source of evidence: how a task's pod ended, or why it waits."""
