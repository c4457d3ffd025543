"""Errors quote statements, rows, commands and specifications, whose words say nothing about the failure."""

import re

from bot.diagnosis.logs.passages import Raised

_QUOTATIONS = tuple(
    (re.compile(pattern, re.MULTILINE), kept)
    for pattern, kept in (
        (r"(\[SQL: [^'\n]{0,60})(?s:.*)", r"\1"),  # its first words name the table
        (r"^(?:DETAIL: +(?:Key|Failing row)|Row Values:|LINE \d+:|HTTP response headers:|Headers:).*", ""),
        (r"^((?:SQL|Query):)(?s:.*?)(?=^Results:|\Z)", r"\1"),
        (r"-----Query Job SQL Follows-----(?s:.*)", ""),
        (r"remote_pod: \{(?s:.*?)('status': \{(?!\})|\Z)", r"\1"),
        (r"^((?>.*?Command(?= ['\"]))).*(?= returned non-zero| died with| timed out)", r"\1 …"),
        (r"^((?>.*?Cannot execute: )\S*+).*(?=\. Error code is)", r"\1"),
        (r"(could not convert string|invalid literal for|invalid input syntax for|Duplicate entry).*", r"\1"),
        (r"(Unable to parse string|Unknown (?:datetime )?string format|^ValueError: time data).*", r"\1"),
        (r"(\bCOPY \S+, line \d+(?:, column [^:\n]+)?: )\".*", r"\1…"),
        (r"(\b(?:Incorrect \w+|Bad \w+|Truncated) value: |duplicate key value is |dup key: ).*", r"\1…"),
        (
            r"\b((?:value|Timestamp|Date|String|[Cc]onvert(?: string)?) )\\?'.{0,500}?'"
            r"(?= is not recognized| is too long| to data type| with type| to [A-Z])",
            r"\1'…'",
        ),
        (r"\b\w+[=:] ?(?:0|[Ff]alse|None)(?![\w.:/])", ""),  # counters and flags that say all is well
        (
            r"""(?i)\b(column|table|relation|constraint|identifier|object|directory:) ["'][^\s"']+["']""",
            r"\1 '…'",
        ),
        (r"(\bhttps?://[^\s/]+/|with url: /)[^\s'\"]+", r"\1…"),
        (  # a count that looks like an HTTP status
            r"(?i)\b((?:got|received|returned|gave) )[45]\d\d"
            r"(?= (?:results|rows|records|items|files|objects|bytes|messages|events|lines)\b)",
            r"\1…",
        ),
        (r"\[type=\w+, input_value=.*", ""),
    )
)
# These quote a name from the program, such as 'rate_limited'.
_ABOUT_NAMES = re.compile(r"(?:Key|Name|Attribute|Type|UnboundLocal|Index)Error")
_NAME = re.compile(r"'(?!NoneType|JavaPackage)[\w.]+'")


def own_words(raised: Raised) -> str:
    text = raised.text
    for pattern, kept in _QUOTATIONS:
        text = pattern.sub(kept, text)
    return _NAME.sub("'…'", text) if _ABOUT_NAMES.fullmatch(raised.type) else text
