"""Finds customers' data: the rows and parameters that databases echo, e-mail addresses and card numbers."""

import re
from collections.abc import Iterator

from bot.core.masking.rules import Rule, Span, compiled

_ADDRESS = r"([\w.+-]+)(?:@|%40)((?:[A-Za-z0-9-]+\.)+[A-Za-z]{2,})\b"
_ROLE = re.compile(
    rb"(?i)git|root|airflow|celery|ubuntu|ec2-user|hadoop|postgres|no-?reply|(?:svc|sa|srv|etl)(?:[._-].*)?"
)
_MACHINE = re.compile(
    rb"(?i)(?:.*\.)?(?:gserviceaccount\.com|windows\.net|azure\.com|fabric\.microsoft\.com|amazonaws\.com"
    rb"|openssh\.com|libssh\.org|internal|local|localdomain|svc|lan|png|jpg|service)"
)
_BEFORE_A_LOGIN = re.compile(
    rb"""(?:://(?:[^\s/@]*:)?|\b(?:ssh|scp|sftp|rsync|kinit)\b[^\n@]*[ '"]|(?:failed|denied) for user \W?)$"""
)
_AFTER_A_LOGIN = re.compile(rb":(?:[/~]|\d|[\w-]+/| Permission denied)")
_SAMPLES = (b"you@example.com", b"me@example.com")

# Serial numbers and dates are kept: they help to find the row, and identify nobody.
_SERIALS = re.compile(rb"(?:(?:\d{1,8}|20\d\d-\d\d-\d\d|null|None|\*{3})(?:, ?|$))*|\(\)|\{\}")
_ROW = (
    r"(?i)(?:\b(?:insert|replace|merge) (?:ignore )?into [^\n]*?\bvalues ?\(|\bupdate [\w.\"`]+ set "
    r"|(?-i:\bRow\(\w+=)|row with column values \()([^\n]*)"
)
_LITERAL = re.compile(rb"(?<!\\)'((?:[^'\\]|''|\\.)*+)'?")


def addresses(data: bytes) -> Iterator[Span]:
    """E-mail addresses, but not the logins of programs and machines, which have the same form."""
    for found in compiled(_ADDRESS).finditer(data):
        user, host, (start, end) = found[1], found[2], found.span()
        is_login = (
            _ROLE.fullmatch(user)
            or _MACHINE.fullmatch(host)
            or (host.isupper() and not user.isupper())  # a Kerberos principal
            or _BEFORE_A_LOGIN.search(data, max(0, start - 80), start)
            or _AFTER_A_LOGIN.match(data, end, end + 60)
        )
        is_decorator = user == b"n" and data[start - 1 : start] == b"\\"
        if not (is_login or is_decorator or found[0] in _SAMPLES):
            yield start, end


def text_in_rows(data: bytes) -> Iterator[Span]:
    for found in compiled(_ROW).finditer(data):
        for literal in _LITERAL.finditer(data, *found.span(1)):
            if literal[1] and literal[0].endswith(b"'"):
                yield literal.span(1)


def _fails_luhn(number: bytes) -> bool:
    digits = [int(digit) for digit in reversed(re.findall(rb"\d", number))]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 != 0


RULES = (
    # A value may hold line breaks, and a list of rows has one on each line.
    Rule(r"(?m)Failing row contains \(((?:[^\n]*[^.\n]\n){1,5}?[^\n]*)\)\.$"),
    Rule(r"(?m)\[parameters: ((?:[^\n]*,\n)+[^\n]*)\]$"),
    Rule(r"(?m)Failing row contains \(([^\n]*?)(?:\)\.(?:\\+n|[\"']|$)|\)?$)"),
    Rule(
        r"(?m)\bKey \([^=\n]*\)=\(([^\n]*?)(?:\) (?:already|is |conflicts)|\)?\.?$)"
        r"|Duplicate entry \\?'([^\n]*?)(?:\\?' for key|$)"
        r"|duplicate key value is \(([^\n]*?)(?:\)\.|$)"
        r"|dup key: \{ ?([^}\n]*)",
        _SERIALS.fullmatch,
    ),
    Rule(
        r"(?m)\[parameters: ([^\n]*?)\]?$|Running statement: [^\n]*?parameters: ([^\n]*)"
        r"|^[^\n:]*[;)\w], parameters: ([(\[{][^\n]*)"
        r"|Row Values: \[([^\n]*?)\]?$|Truncated value: '([^\n]*?)(?:'\.|$)"
        r"|\bCOPY [\w.\"]+, line \d+: \"([^\n]*?)\"?$"
        r"|(?:DETAIL: +|unnamed portal with )[Pp]arameters: ([^\n]*)"
        r"|input_value=(\{[^\n]*?)(?:, input_type|$)",
        _SERIALS.fullmatch,
    ),
    Rule(r"(?:^|[\s\"'=:,(])((?:4\d{3}|5[1-5]\d\d|6011)(?:[ -]?\d{4}){3}|3[47]\d{13})\b", _fails_luhn),
    Rule(r"(?:^|[\s\"'=:,(])(\d{3}-\d\d-\d{4})\b"),  # a US social security number
)
