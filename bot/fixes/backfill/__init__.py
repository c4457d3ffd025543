"""Backfills that pace themselves: which runs, the preview, batches, failures and the progress message."""
