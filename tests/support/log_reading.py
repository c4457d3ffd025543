"""Reads a log the way the bot does, and lists the sample logs."""

import csv
from pathlib import Path

from bot.core.masking import Masker
from bot.diagnosis.logs import condense, read_log
from bot.runbooks import Library

FOLDER = Path(__file__).parents[1] / "diagnosis" / "logs"


def verdict_of(log, library=None):
    data = log if isinstance(log, bytes) else log.encode()
    return read_log(Masker().mask(condense([data])), (library or Library.load()).signatures)


def samples():
    """Each sample's name, its text, and the causes that are right for it."""
    rows = csv.DictReader((FOLDER / "samples/index.tsv").read_text().splitlines(), delimiter="\t")
    for row in rows:
        causes = {None if cause == "none" else cause for cause in (row["cause"], row["also_ok"])} - {"-"}
        yield row["file"], (FOLDER / "samples" / row["file"]).read_text(), causes
