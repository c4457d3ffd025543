"""Splits a typed or pasted command into words."""

import re
import unicodedata

LONGEST_COMMAND = 4000

# Phones and chat clients swap quotes and dashes as people type, and pasted text has invisible marks.
_LOOKALIKES = str.maketrans(
    {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "—": "--", "–": "-", "‑": "-", "−": "-"}
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff\u00ad")
)
_WORD = re.compile(r"""(?<!\S)(?:"([^"]*)"|`+([^`]*)`+|'([^']*)')[?!,.]*(?!\S)|(\S+)""")
_BARE_LINK = re.compile(
    r"(?<![^\s`\"'(<])(?=(?:localhost|[\w-]+(?:(?:\.[\w-]+)+|(?=:\d)))(?::\d+)?(?:/\S*?)?(?:/dags/|[?&]dag_id=))",
    re.I,
)


def with_schemes(text: str) -> str:
    """Browsers hide `https://`, so a link to Airflow is often pasted without it."""
    return _BARE_LINK.sub("https://", text)


def straightened(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_LOOKALIKES).strip()


def phrases(text: str) -> list[tuple[str, bool]]:
    """Each word, and whether it was quoted. Quotes and backticks hold several words together."""
    found = (("".join(groups).strip(), not groups[-1]) for groups in _WORD.findall(straightened(text)))
    return [(phrase, is_quoted) for phrase, is_quoted in found if phrase]


def words(text: str) -> list[str]:
    return [phrase for phrase, _ in phrases(text)]


def as_one_word(name: str) -> str:
    """Written so that `words` gives it back whole."""
    return f"`{name}`" if " " in name else name


def spellings(word: str) -> list[str]:
    """What a name may have meant, most literal first: `_` and `.` are legal in ids, but also mark prose."""
    bare = straightened(word).strip("`*~\"'<>()[]?!,;: ")
    trimmed = bare.rstrip(".").strip("`*~\"'")
    unemphasised = trimmed[1:-1] if len(trimmed) > 2 and trimmed[0] == trimmed[-1] == "_" else trimmed
    return list(dict.fromkeys(name for name in (bare, trimmed, unemphasised) if name))


def bare(word: str | None) -> str | None:
    """The most literal of its spellings."""
    return next(iter(spellings(word or "")), None)
