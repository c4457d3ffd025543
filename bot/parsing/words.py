"""A command as people really type or paste it."""

import re
import unicodedata

LONGEST_COMMAND = 4000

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


def words(text: str) -> list[str]:
    """Quotes and backticks hold a phrase together; a lone apostrophe is just a letter."""
    found = ("".join(groups).strip() for groups in _WORD.findall(straightened(text)))
    return [word for word in found if word]


def spellings(word: str) -> list[str]:
    """What a name may have meant, most literal first: `_` and `.` are legal in ids, but also mark prose."""
    bare = straightened(word).strip("`*~\"'<>()[]?!,;: ")
    trimmed = bare.rstrip(".").strip("`*~\"'")
    unemphasised = trimmed[1:-1] if len(trimmed) > 2 and trimmed[0] == trimmed[-1] == "_" else trimmed
    return list(dict.fromkeys(name for name in (bare, trimmed, unemphasised) if name))
