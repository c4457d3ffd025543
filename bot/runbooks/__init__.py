"""Runbooks: one Jinja Markdown file for each cause, ours and a team's. See docs/runbooks.md."""

from bot.runbooks.library import Library
from bot.runbooks.model import FilledRunbook, Link, Problem, Runbook, RunbookContext

__all__ = ["FilledRunbook", "Library", "Link", "Problem", "Runbook", "RunbookContext"]
