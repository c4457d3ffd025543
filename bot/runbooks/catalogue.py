"""The page of causes, made from the runbooks so that it cannot drift from them."""

from bot.runbooks.library import Library

_INTRODUCTION = """\
# Causes

Every finding has one of these ids. `dagmedic runbooks show ID` prints its runbook, and your team can
[add causes or change ours](runbooks.md). "Retry" is the usual outlook: the error itself and the task's
history can change it. "In a log" marks the causes that `dagmedic explain` can name from a log alone.

This page is the output of `dagmedic runbooks list --markdown`. To change it, edit the files in `runbooks/`.

| Id | What happened | Severity | Retry | Fixes offered | In a log |
|---|---|---|---|---|---|
"""


def as_markdown(library: Library) -> str:
    rows = [
        (
            f"`{runbook.cause}`",
            runbook.title.replace("|", r"\|"),
            runbook.severity,
            runbook.retry,
            ", ".join(runbook.fixes),
            "yes" if runbook.signatures else "",
        )
        for runbook in map(library.get, library.causes)
    ]
    return _INTRODUCTION + "".join(f"| {' | '.join(row)} |\n" for row in rows)
