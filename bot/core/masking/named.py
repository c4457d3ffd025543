"""Finds values by the name that stands before them, in assignments, flags, pairs, markup and sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from bot.core.masking.names import HINT, Kind, kind_of
from bot.core.masking.rules import PLACEHOLDER, QUOTED, Span, compiled, looks_random

_LONGEST_NAME = 120
_LONGEST_CHECKED = 256  # bytes of a bare value; without a limit the scan would be quadratic

_NAME = rf"([\w.-]*(?:{HINT})[\w.-]*)"
_Q = r"""\\*["']"""
_ENTITY = r"&(?:quot|#34|#39|#x27);"
_ASSIGNED = rf"(?:{_Q})?\]?[ \t]*(?:: *[\w.\[\]]+(?: \| None)? += *|=>|:=|->|[:=]|%3D)[ \t]*"
_VALUE_KEY = rf"(?:{_Q})?\w*val(?:ue)?(?:{_Q})? *[:=] *"
_NAME_KEY = rf"(?:name|key)(?:{_Q})? *[:=] *(?:{_Q})?"

# Each pattern's group is a name, and the value starts where the match ends.
_ASSIGNMENTS = (
    rf"(?i){_NAME}{_ASSIGNED}",
    rf"(?i)(?:^|[\s\"'])--?{_NAME}(?:{_Q},\s*|[ \t]+)",
    rf"(?i)\(\s*b?{_Q}{_NAME}{_Q},\s*",
    rf"(?i){_NAME_KEY}{_NAME}(?:{_Q})?(?:[,\s]+|,?\n[^\n]{{0,100}}? ){_VALUE_KEY}",
    rf"(?i)<(?:\w+:)?{_NAME}(?: [^<>\n]*)?>(?:<!\[CDATA\[)?",
    r"(?i)\(((?:spark|fs)\.[\w.-]*),",
    rf"(?i){_NAME}{_ENTITY} *[:=] *{_ENTITY}",
    rf"(?i)<name>{_NAME}</name>\s*<value>",
)
# With only a space or a few words between the two, the value must also look like a secret.
_IN_SENTENCE = rf"(?i){_NAME}(?:[ \t]+(?:is|was|provided|used|of|to|for \S+))?:?[ \t]+(?:\| +)?"
_VALUE_FIRST = rf"(?i)\{{{_VALUE_KEY}{QUOTED}{_Q}, *(?:{_Q})?{_NAME_KEY}{_NAME}"
_ANY_NAME = rf"([\w.-]+)(?:{_Q})?(?:=|: )(?:{_Q})?([\w+/%~-]{{20,}}=*)"

_QUOTED_VALUE = re.compile(
    rb"""(?:\[|Secret\w*\()?[ruf]?(?:"{3}((?s:.*?))"{3}|'{3}((?s:.*?))'{3}|%s)""" % QUOTED.encode()
)
_BARE_VALUE = re.compile(
    rb"""\{\{|\{(?:[^}\n"']|\}\}){1,%d}\}|[^\s"'\\=](?:[^\s"]){0,%d}""" % (_LONGEST_CHECKED, _LONGEST_CHECKED)
)
_REST_OF_WORD = re.compile(rb"""[^\s"'&;]*""")
_NEXT_FIELD = re.compile(
    rb"""[;&,] ?[A-Za-z_][\w .-]{0,30}=|\\+[nr"']|</|\]\]>|'(?:[,)\]}\s]|$)|%26|&(?:quot|#\w+);"""
)
_UP_TO_SEMICOLON = re.compile(rb"""[^;="'\n{]{1,80}(?=;)""")
_UP_TO_LINE_END = re.compile(rb"(?m)[\w -]{1,80}$")
_BLOCK = re.compile(rb"[|>][+-]?\n +([^\n]+)")

_PROSE = re.compile(
    rb"(?i)(?:str|yes|no|none|null|nil|true|false|not|the|an?|invalid|expired|missing|error|failed|unable"
    rb"|cannot|could|connection|permission|access|timeout|timed|required|field|must|please|undefined"
    rb"|enabled|disabled|\d{1,3}|\[errno|optional\[str)?\W*"
)
_WORD_OR_ERROR = re.compile(
    rb"[A-Za-z][a-z]{0,14}[.,:]?|[\w.]+(?:Error|Exception)\b.*|https?://.*|[{(\[<].*|[a-z]+(?:_[a-z]+)+[.:]?"
)
_CLOSED_STRING = re.compile(rb" ?\+ .*|, .*| % .*|[)\]}]+(?:[\s,:].*)?")
_CODE = re.compile(
    rb"""[A-Za-z_][\w.]*[(\[](?:["')\s]|[a-z_]+[,)\].]|[A-Z_]+[,)\]])|\{\s*\\*["']"""
    rb"|(?:[a-z_]+\.)+\w*(?i:password|token|secret|key|credentials)\b(?![^\s,)])"
    rb"|(?:password|pwd|token|api_key|credentials|creds|auth|[A-Z_]+_(?:PASSWORD|TOKEN|KEY|SECRET))[,)]"
)
_LOCATION = re.compile(
    rb"(?:~|\.{1,2}|\w+:/)?(?:/[a-z0-9_.-]+){2,}/?|(?:\w+:)?[\w./\\~-]+\.(?:json|pem|p8|p12|key|jks|keytab|ya?ml|txt)"
    rb"|arn:aws.*|projects/[\w-]+/.*"
)
_SECRETS_NAME = re.compile(rb"[a-z][\w.-]*(?:/[a-z][\w.-]*)+")
_KIND_OF_KEY = re.compile(rb"(?i)\b(?:api|access|secret|account|licen[sc]e) $")
_BEFORE_A_NAME = re.compile(rb"(?i)(?::\d{12}:|\b(?:specified|find|such|missing|read|fetch|retrieve|get) )$")
_SAID_OF_A_NAME = re.compile(
    rb"""\\*["']?(?:,\s*["']?key\b| (?:was |is )?not found| does not exist| in namespace)"""
)
_LETTERS_AND_DIGITS = re.compile(rb"(?!\d{4}-\d\d-)(?=.*[A-Za-z])(?=.*\d)[^\s(\[{]{6,}")
_COLUMN = re.compile(
    rb"(?i)user(?:name)?|login|e?mail|host|port|name|schema|role|token|secret|password|\w+_(?:id|at|key)"
)


@dataclass(frozen=True)
class _Value:
    start: int
    end: int
    text: bytes
    is_quoted: bool


def named_values(data: bytes) -> Iterator[Span]:
    for pattern in (*_ASSIGNMENTS, _IN_SENTENCE):
        done = 0
        for found in compiled(pattern).finditer(data):
            name, at = found[1][-_LONGEST_NAME:], found.end()
            before, between = data[max(0, found.start(1) - 40) : found.start(1)], data[found.end(1) : at]
            kind = "token" if name.lower() == b"key" and _KIND_OF_KEY.search(before) else kind_of(name)
            if at < done or kind in ("public", "other"):
                continue
            value = _value_at(data, at, before if kind == "password" else None)
            if value is None or _is_no_secret(data, name, before, value):
                continue
            is_secret = (
                _is_secret_in_sentence(name, kind, value)
                if pattern is _IN_SENTENCE
                else _is_secret_in_assignment(kind, between, value)
            )
            if is_secret:
                done = value.end
                if not value.is_quoted and len(value.text) > _LONGEST_CHECKED:
                    done = rest.end() if (rest := _REST_OF_WORD.match(data, done)) else done
                yield value.start, done


def values_before_names(data: bytes) -> Iterator[Span]:
    for found in compiled(_VALUE_FIRST).finditer(data):
        if kind_of(found[4][-_LONGEST_NAME:]) in ("password", "token"):
            yield from (found.span(group) for group in (1, 2, 3) if found[group])


def random_values(data: bytes) -> Iterator[Span]:
    """Finds random values under any name. Ids are often hexadecimal, so hex counts only in a URL's query."""
    for found in compiled(_ANY_NAME).finditer(data):
        name, value = found[1][-_LONGEST_NAME:], found[2]
        in_query = data[found.start() - 1 : found.start()] in (b"?", b"&")
        is_mixed = value not in (value.lower(), value.upper()) and value.count(b"/") * 12 < len(value)
        is_message = name.endswith((b"Error", b"Exception"))
        if (in_query or is_mixed) and not is_message and kind_of(name) != "public" and looks_random(value):
            yield found.span(2)


def _value_at(data: bytes, at: int, before_password: bytes | None) -> _Value | None:
    if found := _QUOTED_VALUE.match(data, at) or _BLOCK.match(data, at):
        group = found.lastindex or 0
        return _Value(*found.span(group), found[group], is_quoted=True)
    # A password may hold spaces where something else marks its end.
    if before_password is not None and before_password.endswith(b";"):
        found = _UP_TO_SEMICOLON.match(data, at)
    elif before_password is not None and before_password.rstrip(b" ").endswith(b"\n"):
        found = _UP_TO_LINE_END.match(data, at) if data[at - 2 : at] == b": " else None
        found = None if found and _PROSE.fullmatch(found[0].partition(b" ")[0]) else found
    found = found or _BARE_VALUE.match(data, at)
    if not found:
        return None
    text = found[0]
    if not (text.startswith(b"{") and text.endswith(b"}")) and not PLACEHOLDER.fullmatch(text):
        following = _NEXT_FIELD.search(data, at, min(found.end() + 30, len(data)))
        following = following if following and following.start() < found.end() else None
        text = data[at : following.start()] if following else text.rstrip(b";,)]}")
    return _Value(at, at + len(text), text, is_quoted=False)


def _is_no_secret(data: bytes, name: bytes, before: bytes, value: _Value) -> bool:
    text = value.text
    if not text or PLACEHOLDER.fullmatch(text) or (_LOCATION.fullmatch(text) and b"@" not in text):
        return True
    if name in (b"PWD", b"OLDPWD") and text.startswith(b"/") and not before.endswith(b";"):
        return True
    if (
        name.lower() == b"pass"
        and text.isdigit()
        and data[value.end : value.end + 6].upper() in (b" WARN=", b" FAIL=")
    ):
        return True
    if name == b"Pass" and text.startswith(b"value:"):  # what a check of Airflow's expected
        return True
    if name.lower() == b"secret" and (
        _BEFORE_A_NAME.search(before)
        or _SAID_OF_A_NAME.match(data, value.end)
        or (_SECRETS_NAME.fullmatch(text) and not looks_random(text))
    ):
        return True
    if value.is_quoted:
        return bool(_CLOSED_STRING.fullmatch(text))
    return bool(_PROSE.fullmatch(text) or _CODE.match(data, value.start, value.end + 2))


def _is_secret_in_assignment(kind: Kind, between: bytes, value: _Value) -> bool:
    if kind == "maybe":
        return (
            len(value.text) >= 12
            and looks_random(value.text)
            and not re.search(rb"[ :]|\.\w{2,7}$", value.text)
        )
    if between.rstrip().endswith(b",") and _COLUMN.fullmatch(value.text):
        return False  # a list of names
    if value.is_quoted:
        return True
    if between.isspace() and value.text.startswith(b"-"):
        return False  # the next flag
    is_after_colon = between.rstrip().endswith(b":")
    return not (kind == "token" and is_after_colon and _WORD_OR_ERROR.fullmatch(value.text))


def _is_secret_in_sentence(name: bytes, kind: Kind, value: _Value) -> bool:
    text = value.text
    if kind == "password" and value.is_quoted:
        return True
    if re.search(rb"=[^=]|://", text) or (b" " in text and not name.isupper()):
        return False
    if kind == "password" or (kind == "token" and b"_" in name and not value.is_quoted):
        return bool(_LETTERS_AND_DIGITS.fullmatch(text))
    if kind == "token" and value.is_quoted and name.isupper() and b"_" in name:
        return True  # a clause of SQL
    is_setting = kind == "token" or b"." in name.strip(b".") or name.lower() == b"key"
    return is_setting and len(text) >= 12 and looks_random(text) and not re.search(rb"\.[a-z]{2,7}$", text)
