"""Names what failed, so that failures in different DAGs can be grouped on it."""

import re
from collections.abc import Mapping, Sequence

from bot.diagnosis.findings import Resource
from bot.diagnosis.logs.signature import may_match, search
from bot.diagnosis.rules.resources import KINDS_OF_CAUSE, USES_A_CONNECTION

_HOST = r"([a-z0-9_][\w.-]*[a-z0-9])"
_Q = r"""[\\"'`‘’]*"""
_PATH = r"""([^\s"'`,;)\]]+)"""

# For each kind, the ways in which libraries quote its name; the most exact come first.
_QUOTINGS: Mapping[str, Sequence[str]] = {
    "host": (
        r"failed to connect to db: ([\w*.-]+):\d",  # Snowflake's; the account may be masked
        rf"\bhost(?:name)?={_Q}{_HOST}",
        rf"(?:server at|host name|server on|server host|to resolve(?: host:?)?|resolve hostname"
        rf"|connect to host|failed to connect to|running on host|UnknownHostException:|lookup"
        rf"|dial tcp"
        rf"|connect to port \d+ on) {_Q}{_HOST}(?:[\\\"'`:/]|$| port| on | or |\. )",
        rf"\b(?:https?|wss?|s?ftp|grpc|redis|amqps?|mongodb|jdbc:\w+)://(?:[^\s/@]*@)?{_HOST}",
        rf"(?:connection to|connecting to|connect to) {_HOST}:\d+",
        rf"connect call failed \('{_HOST}",
        rf"(?:TimeoutError:|handshake failed:|call from \S+ to|any servers', \{{') ?{_HOST}:\d+",
        rf"server is unavailable or does not exist \({_HOST}",
    ),
    "connection": (
        rf"conn_id {_Q}([\w.-]+){_Q} isn't defined",
        rf"connection (?:with id )?{_Q}([\w.-]+){_Q} not found",
    ),
    "variable": (
        rf"\bvariable (?:with key )?{_Q}([\w.-]+){_Q} (?:does not exist|not found|is not set)",
        r"VARIABLE_NOT_FOUND.*'key': '([\w.-]+)",
        rf"(?:not provided|required var|KeyError|environment variable):? {_Q}([A-Za-z_]\w+)['\"`]",
        r"(\w+): (?:unbound variable|parameter (?:null or )?not set)",
        r"section/key \[([\w/.]+)\]",
    ),
    "module": (
        rf"(?:no module named|optional dependency|cannot find module|no package called) {_Q}([\w.@/-]*\w)",
        r"cannot import name \S+ from '([\w.]+)",
        r"(?:ClassNotFoundException|NoClassDefFoundError): (?:class )?([\w./$]+)",
        r"(?:no matching distribution found for) ([\w.-]+)",
        r"([\w.+-]+\.so[\d.]*): cannot open shared",
    ),
    "program": (
        r"([\w./+-]+): (?:command )?not found",
        rf"exec: {_Q}([\w./+-]+)",
        rf"no such file or directory: b?{_Q}([\w./+-]+)",
    ),
    "image": (
        # A bare word after "pull image" is prose, as in ECS's "pull image manifest has been retried".
        r"""pull(?:ing)? image [\\"'`]+([\w./:@-]*\w)""",
        r"pull(?:ing)? image ([\w.-]+[/:@][\w./:@-]*\w)",
        rf"(?:access denied for|manifest for|no such image:|failed to resolve ref\w*) {_Q}([\w./:@-]*\w)",
    ),
    "table": (
        rf"""(?:relation|table|object name|object|dataset|view) \[?{_Q}([\w$.:"`-]*[\w$])[\\"'`]+""",
        r"(?:not found: (?:table|dataset)|for (?:table|relation|view)|denied: table"
        r"|no such table:|view not found:) ([\w$.:-]*\w)",
    ),
    "path": (
        rf"\b((?:s3a?|gs|abfss?|wasbs?|hdfs|dbfs|file):/{_PATH[1:-1]})",
        rf"(?:no such (?:file or directory|object)|does not exist|left on device|permission denied"
        rf"|cannot (?:stat|access|open)):? b?{_Q}([\w.~-]*/{_PATH[1:-1]}|[\w-]+\.\w+)",
        rf"{_Q}(/{_PATH[1:-1]}?){_Q}: no such file",
    ),
}
KINDS = tuple(_QUOTINGS)

_CONNECTION_USED = re.compile(
    r"(?:(?:Using connection ID|Retrieving connection|Connection Retrieved) '|Using connection to: id: "
    r"|AWS Connection \(conn_id=')([\w.-]*\w)"
)
# Errors link to their vendors' help pages, and those are not what failed.
_HELP_LINK = re.compile(
    r"https?://(?:sqlalche\.me|(?:docs|developers?|learn|support|help|wiki)\.|aka\.ms|go\.microsoft"
    r"|cloud\.google\.com"
    r"|console\.|airflow\.apache\.org|[\w.-]*readthedocs|errors\.pydantic|www\.w3\.org|curl\.(?:se|haxx))\S*"
)
_LOOPBACK = ("localhost", "127.0.0.1", "0.0.0.0")
_PORT_AFTER_HOST = r"(?::|', |.{0,30}?\bport[= ])(\d{2,5})\b"
_LONGEST_NAME = 200


def find_thing(cause: str, groups: Mapping[str, str], text: str, log: str) -> Resource | None:
    """A signature may name the thing itself, with a group such as `(?P<host>…)`."""
    for kind in KINDS:
        if kind in groups:
            return _normalised(kind, groups[kind], text)
    for kind in KINDS_OF_CAUSE.get(cause, ()):
        if name := name_in(kind, text):
            return _normalised(kind, name, text)
    used = only_connection(log) if cause in USES_A_CONNECTION else None
    return Resource("connection", used) if used else None


def name_in(kind: str, text: str) -> str | None:
    """The name as the error spells it."""
    lower_case = text.lower()
    for pattern in _QUOTINGS[kind]:
        if may_match(pattern, lower_case) and (found := search(pattern, text.encode())):
            return str(found[1].decode(errors="ignore").rstrip(".:"))
    return None


def only_connection(log: str) -> str | None:
    """The connection that the task used, if it used just one."""
    used = set(_CONNECTION_USED.findall(log))
    return used.pop() if len(used) == 1 else None


def without_help_links(text: str) -> str:
    return _HELP_LINK.sub("", text)


def _normalised(kind: str, name: str, text: str) -> Resource:
    name = name.rstrip(".:")[:_LONGEST_NAME]
    if kind == "host":
        name = name.lower().removesuffix(".svc.cluster.local")
        if name in _LOOPBACK:
            # Only the port tells the services of one machine apart.
            port = re.search(rf"(?i){re.escape(name)}{_PORT_AFTER_HOST}|port (\d+) on", text)
            name = f"localhost:{port[1] or port[2]}" if port else "localhost"
    elif kind == "table":
        name = re.sub(r'["`\\]', "", name).replace(":", ".").lower()
    elif kind == "path":
        name = re.sub(r"^s3[an]:", "s3:", name)
    return Resource(kind, name)
