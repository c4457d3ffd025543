"""Finds secrets by their place in a URL or an HTTP header."""

import re

from bot.core.masking.rules import PLACEHOLDER, QUOTED, Rule, looks_random

_HEADER = r"""\\*["']?\]?[ \t]*(?:=>|[:=,])[ \t]*\[?[bf]?\\*["']?"""
_SCHEME = r"(?:bearer|basic|token|negotiate|ntlm|ssws|splunk|bot|oauth|dpop|jwt|[\w-]*(?:key|token))"
_PORT_AND_PATH = re.compile(rb"\d+[/?,].*")
_WORD = re.compile(rb"[A-Za-z][a-z]{0,14}[.,:]?|\w+=")


def _is_word(value: bytes) -> bool:
    return bool(_WORD.fullmatch(value) or PLACEHOLDER.fullmatch(value)) and not value.endswith(b"=")


def _is_not_random(value: bytes) -> bool:
    return not looks_random(value)


def _is_scheme_or_prose(value: bytes) -> bool:
    return value.startswith(b"AWS4-") or not (
        looks_random(value) or re.search(rb"[A-Za-z]\d|\d[A-Za-z]", value)
    )


RULES = (
    Rule(
        r"""://[^\s:/"']*:([^\s"']+)@""",
        lambda value: _PORT_AND_PATH.fullmatch(value) or PLACEHOLDER.fullmatch(value),
    ),
    Rule(
        r"""\b(?:postgres|mysql|mssql|mariadb|oracle|redshift|snowflake)[\w+]*://[^\s:/"']*:([^\s"'?]+)@""",
        PLACEHOLDER.fullmatch,
    ),
    Rule(r"(?i)%3A%2F%2F[\w.-]*%3A([\w.~%!*-]+)%40"),
    Rule(r"""(?:^|[\s"'=])[\w.-]+:([^\s"'/@]+)@(?:tcp\(|[\w.-]+:\d+|[\w.-]+/\w)""", PLACEHOLDER.fullmatch),
    Rule(r"(?:https?|redis|nats)s?://([\w-]{20,})(?::[\w-]*)?@"),
    Rule(
        r"(?i)[?&](?:key|code|app_?id)=([\w%.~=+/-]{8,})",
        lambda value: len(value) < 16 and not looks_random(value),
    ),
    Rule(rf"(?i)auth(?: *= *|\\*[\"']: *)?[(\[][^,()\n]+, *{QUOTED}"),
    Rule(rf"(?i)\.login\([^,()\n]+, *{QUOTED}"),
    Rule(r"(?i)basic[._]auth[._]user[._]info\W{1,5}[\w-]+:([^\s\"',]+)"),
    Rule(rf"""(?i)authorization{_HEADER}{_SCHEME} +([^\s"'\\]+)""", _is_word),
    Rule(rf"""(?i)authorization{_HEADER}([^\s"'\\]+)""", _is_scheme_or_prose),
    Rule(r"""\bresponse=\\*"([0-9a-f]{32,})"""),  # of Digest authentication
    Rule(r"""[?&]u=[^\s&]*&p=([^\s&"']+)"""),
    Rule(r"(?i)\bbearer(?: +|%20)([\w.~+/=-]{16,})", lambda value: re.fullmatch(rb"[a-z_.-]{,24}", value)),
    Rule(r"\bBasic +([A-Za-z0-9+/]{8,}=*)", _is_not_random),
    Rule(rf"""(?i)\bcookie{_HEADER}([\w.-]+=[^\n"']*)|<Cookie [\w.-]+=(\S+)"""),
    # A webhook's path is its password. Errors often give the path without the host.
    Rule(
        r"(?:hooks\.slack(?:-gov)?\.com/\w+/|/api/webhooks/|/webhookb2/|/hooks/catch/|/with/key/"
        r"|hc-ping\.com/|nosnch\.in/|cronitor\.link/p/|/api/v1/heartbeat/)([\w@:/-]+)"
        r"|/(?:services|workflows|triggers)/([TE][A-Z0-9]+/[A-Z0-9]+/[\w/-]+)|/bot(\d+(?::|%3A)[\w-]+)"
    ),
    Rule(
        r"(?i)/(?:\w*hooks?|integrations?|ping|tokens?|(?:api_?)?keys?|http)/([\w/=-]{16,})", _is_not_random
    ),
    Rule(r"/v\d/([A-Za-z0-9]{24,})\b", _is_not_random),
)
