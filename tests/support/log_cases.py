"""Reads the files in tests/diagnosis/logs/cases, one for each cause.

    OVERLAPS cause, cause           before the first case: causes whose patterns may also fit these errors
    === CAUSE[,ACCEPTED] title      opens a case; `none` means that the task succeeded

A case holds a script (see log_scripts.py), or else one of these:

    LOG name.log                    a whole log, in tests/diagnosis/logs/real/CAUSE/
    TEXT                            the lines that follow are the log as it stands, such as a scheduler's

Lines that start with `?` say what the answer must be. Patterns heed letter case.

    ? summary PATTERN               is found in the summary; likewise `next`, `because` and `evidence`
    ? never PATTERN                 is found in none of those
    ? retry futile                  likewise `confidence` and `branch`
"""

import re
from dataclasses import dataclass

from tests.support.log_reading import FOLDER
from tests.support.log_scripts import LAYOUTS


@dataclass(frozen=True)
class Case:
    causes: tuple
    title: str
    script: str
    expected: tuple  # pairs of a part of the answer and its pattern

    @property
    def cause(self):
        return self.causes[0] or "none"

    @property
    def name(self):
        return f"{self.cause}: {self.title}"

    @property
    def is_a_script(self):
        return not self.script.startswith(("LOG ", "TEXT\n"))

    @property
    def logs(self):
        """The log in each layout, by the layout's name."""
        if self.script.startswith("LOG "):
            return {"real": (FOLDER / "real" / self.cause / self.script[4:].strip()).read_text()}
        if self.script.startswith("TEXT\n"):
            return {"text": self.script[5:]}
        return {layout.__name__: layout(self.script) for layout in LAYOUTS}


def _cases_in(path):
    for block in ("\n" + path.read_text()).split("\n=== ")[1:]:
        heading, *lines = block.strip().split("\n")
        causes, _, title = heading.partition(" ")
        case = Case(
            tuple(None if cause == "none" else cause for cause in causes.split(",")),
            title,
            "\n".join(line for line in lines if not line.startswith("? ")),
            tuple(line[2:].partition(" ")[::2] for line in lines if line.startswith("? ")),
        )
        assert case.cause == path.stem, f"{case.name} belongs in {case.cause}.txt"
        yield case


_FILES = sorted(FOLDER.glob("cases/*.txt"))
CASES = [case for path in _FILES for case in _cases_in(path)]
# Either cause's file may declare a pair.
OVERLAPS = {
    frozenset((path.stem, other))
    for path in _FILES
    for line in re.findall(r"^OVERLAPS (.*)", path.read_text(), re.MULTILINE)
    for other in line.replace(",", " ").split()
}
