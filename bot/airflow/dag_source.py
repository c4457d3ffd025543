"""Masks a DAG's file so that its lines keep their numbers."""

import re
from difflib import SequenceMatcher

from bot.evidence.query import Mask


def masked_source(source: str, mask: Mask) -> str:
    before, after = re.split(r"\r\n?|\n", source), mask(source).split("\n")
    if len(before) == len(after):
        return "\n".join(after)
    # A secret of several lines has become one mask. Give each changed stretch its old length back.
    lines: list[str] = []
    for _, _, old_end, start, end in SequenceMatcher(None, before, after).get_opcodes():
        lines += after[start:end]
        lines = lines[:old_end] + [""] * (old_end - len(lines))
    return "\n".join(lines)
