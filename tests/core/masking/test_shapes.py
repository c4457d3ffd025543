"""Lines as logs have them: what must be hidden, and what must stay."""

import random
import re
import string
from pathlib import Path

import pytest

from bot.core.masking import Masker

ALPHANUMERIC = string.ascii_letters + string.digits


def made_up(seed):
    dice = random.Random(seed)

    def some(characters, count):
        return "".join(dice.choices(characters, k=count))

    return {
        "pw": f"Tr{some(string.digits, 2)}!{some(string.ascii_lowercase, 6)}#x",
        "word": some(string.ascii_lowercase, 8) + some(string.digits, 2),
        "key": some(ALPHANUMERIC, 32),
        "hex": some("0123456789abcdef", 32),
        "b64": f"{some(ALPHANUMERIC, 20)}/{some(ALPHANUMERIC, 9)}+{some(ALPHANUMERIC, 11)}==",
        "name": "Marta Quillfeather",
        "email": "marta.quillfeather@" + "mailbox.example.org",
        "card": " ".join(["4111", *["1111"] * 3]),
    }


def lines_of(name):
    lines = (Path(__file__).parent / name).read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if not line.startswith("#")]


def filled(line, values):
    return re.sub("«(.*?)»", lambda mark: values[mark[1]], line)


@pytest.mark.parametrize("line", lines_of("secrets.txt"))
def test_no_part_of_a_secret_is_left(line):
    for seed in range(5):
        values = made_up(seed)
        masked = Masker().mask(f"INFO - starting\n{filled(line, values)}\nINFO - done")
        secrets = [values[mark] for mark in re.findall("«(.*?)»", line)]
        parts = [secret[at : at + 6] for secret in secrets for at in range(len(secret) - 5)]
        assert parts
        assert not any(part in masked for part in parts), masked
        assert masked.startswith("INFO - starting\n")
        assert masked.endswith("\nINFO - done")
        assert Masker().mask(masked) == masked


@pytest.mark.parametrize("line", lines_of("needed.txt"))
def test_what_an_engineer_needs_is_kept(line):
    assert Masker().mask(filled(line, made_up(0))) == re.sub("«.*?»", "***", line)


@pytest.mark.parametrize(
    "line",
    [
        "key=" + "a" * 150 + "1a1a",
        "Key (day)=(" + "2026-01-01-" * 100 + "x) already exists",
        "password='{" + "key" * 50_000 + "'",
        "pwd={ " * 5000,
    ],
    ids=lambda line: line[:12],
)
def test_lines_that_invite_backtracking_are_masked_to_a_stable_result(line):
    once = Masker().mask(line)
    assert Masker().mask(once) == once
