"""For each cause, the kinds of thing that its error may name. Failures are grouped on the first found."""

KINDS_OF_CAUSE = {
    "network": ("host",),
    "rate-limit": ("host",),
    "metadata-db": ("host",),
    "auth-failure": ("host", "table", "path"),
    "missing-config": ("connection", "variable"),
    "missing-dependency": ("module", "program"),
    "import-error": ("module", "connection", "variable"),
    "pod-start-failure": ("image",),
    "sql-error": ("table",),
    "data-missing": ("path", "table"),
    "disk-full": ("path",),
    "file-permission": ("path",),
}
# Where the error names nothing, the connection that the task used is taken.
USES_A_CONNECTION = ("network", "rate-limit", "auth-failure")
