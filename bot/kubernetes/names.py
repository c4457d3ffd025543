"""How Airflow names and labels its pods."""

import hashlib
import re

_LONGEST = 63
_SUFFIX = 8


def label_value(text: str) -> str:
    safe = re.sub(r"[^\w.-]", "", re.sub(r"^[\W_]+|[\W_]+$", "", text, flags=re.ASCII), flags=re.ASCII)
    if safe == text and len(safe) <= _LONGEST:
        return safe
    digest = hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:9]
    return f"{safe[: _LONGEST - len(digest) - 1]}-{digest}"


def pod_name_in(hostname: str) -> str:
    """A pod's host name is its own name, alone or followed by its domain."""
    return hostname.partition(".")[0]


def is_executor_pod(name: str, dag_id: str, task_id: str) -> bool:
    """Whether the Kubernetes executor could have given this name to a pod of the task."""
    slug = re.sub(r"[^a-z0-9]+", "-", f"{dag_id}-{task_id}".lower()).strip("-")
    stem, _, suffix = name.rpartition("-")
    return len(suffix) == _SUFFIX and stem in (slug, slug[: _LONGEST - _SUFFIX - 1].rstrip("-"))
