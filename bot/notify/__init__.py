"""Tells channels and webhooks about incidents."""
