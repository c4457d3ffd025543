"""A sentence as words, each known by its shape: ordinary English, an id, a link, a run or a number."""

import re
from dataclasses import dataclass

from bot.core.errors import UserError
from bot.parsing.vocabulary import CONJUNCTIONS, ORDINARY
from bot.parsing.words import spellings, straightened, words

_CONTRACTION = re.compile(r"'(?:s|re|ve|ll|d)$", re.I)
_CHAT_MARKUP = re.compile(r"<[@#!][^>]*>\W*|(?::[\w+-]+:)+\W*")
_OPTION = re.compile(r"(?:--?|(?=\w+=))([a-z][\w-]*)(?:=(.*))?", re.I)
_NUMBER = re.compile(r"#?\d[\d:./T+Z-]*(?:[a-z]{0,2}|mins?|hours?|days?)", re.I)
_RUN_ID = re.compile(r"\w+__\d{4}-\d\d-\d\d.*")
_ID_MARK = re.compile(r"_|[^\W\d][.-]?\d|\w\w\.\w|[\w*]/[\w*]|\*$|^\*")


@dataclass(frozen=True)
class Word:
    typed: str
    name: str  # without the punctuation around it, or a possessive
    is_quoted: bool = False

    @property
    def lower(self) -> str:
        return self.name.lower().replace("'", "")

    @property
    def is_ordinary(self) -> bool:
        return not self.is_quoted and (self.lower in ORDINARY or not re.search(r"[\w*]", self.name))

    @property
    def is_number(self) -> bool:
        return bool(_NUMBER.fullmatch(self.name))

    @property
    def is_run_id(self) -> bool:
        return bool(_RUN_ID.fullmatch(self.name))

    @property
    def may_be_name(self) -> bool:
        return not (self.is_ordinary or self.is_number or self.is_run_id)

    @property
    def is_id(self) -> bool:
        """No English word looks like this, so it was meant as a name even if Airflow does not know it."""
        return self.may_be_name and (self.is_quoted or bool(_ID_MARK.search(self.name)))


@dataclass(frozen=True)
class Sentence:
    words: tuple[Word, ...]
    run_id: str | None = None
    task_id: str | None = None
    options: tuple[str, ...] = ()  # other than --run and --task

    def has(self, vocabulary: frozenset[str]) -> bool:
        return any(word.lower in vocabulary and not word.is_quoted for word in self.words)

    def is_listed_after(self, position: int) -> bool:
        """Whether this word follows the one before as in "a, b" or "a and b"."""
        if not 0 < position < len(self.words):
            return False
        before = self.words[position - 1]
        return before.lower in CONJUNCTIONS or before.typed.endswith(",")


def words_of(text: str) -> list[Word]:
    text = straightened(text)
    found = []
    for phrase in words(text):
        is_quoted = any(f"{mark}{phrase}{mark}" in text for mark in "`\"'") or " " in phrase
        is_whole = is_quoted or "://" in phrase
        for typed in [phrase] if is_whole else filter(None, re.split(r"(?<=,)|(?<=\.\.\.)|(?<=…)", phrase)):
            name = "" if _CHAT_MARKUP.fullmatch(typed) else (spellings(typed.rstrip("…")) or [""])[-1]
            if typed.count("*") == 1:  # a pattern, as against bold type
                name = typed.strip("`,;:?!")
            name = _CONTRACTION.sub("", name)
            found.append(Word(typed, name.strip("`"), is_quoted or "`" in typed))
    return found


def sentence_of(text: str) -> Sentence:
    plain, options = [], []
    named: dict[str, str] = {}
    remaining = words_of(text)
    while remaining:
        word = remaining.pop(0)
        option = None if word.is_quoted else _OPTION.fullmatch(word.typed)
        if option is None:
            plain.append(word)
        elif (name := option[1].lower().removesuffix("_id").removesuffix("-id")) in ("run", "task"):
            if not (option[2] or remaining):
                raise UserError(f"--{name} needs a value.")
            named[name] = option[2] or remaining.pop(0).typed
        elif word.typed.startswith("-"):
            options.append(word.typed)
        else:
            plain.append(word)
    return Sentence(tuple(plain), named.get("run"), named.get("task"), tuple(options))


def as_one_word(name: str) -> str:
    """Written so that `words` gives it back whole."""
    return f"`{name}`" if " " in name else name
