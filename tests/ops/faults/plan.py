"""What happens when. One seed always gives one plan; only the processes' timing differs between runs."""

import random
from dataclasses import dataclass
from typing import Literal

from bot.demo.chat.workspace import ALERTS, DATA_TEAM, FINANCE

CHANNELS = {"sales": ALERTS, "data": DATA_TEAM, "finance": FINANCE}
ERRORS = (
    "ZeroDivisionError: division by zero",
    "KeyError: 'region'",
    "OSError: [Errno 28] No space left on device",
    "ModuleNotFoundError: No module named 'pandas'",
    'OperationalError: connection to server at "warehouse" (10.0.0.5), port 5432 failed: Connection refused',
)


@dataclass(frozen=True)
class Size:
    failures: int
    fixes: int
    rounds: int  # how often each kind of fault strikes
    seconds: int


FULL = Size(failures=1000, fixes=100, rounds=5, seconds=300)
SHORT = Size(failures=100, fixes=10, rounds=1, seconds=40)


@dataclass(frozen=True)
class Failure:
    at: float
    dag_id: str
    run_id: str
    error: str
    callbacks: int  # each is sent once, as the plugin does; the poll must find what they miss
    after_clear: Literal["success", "failed"]
    fixers: int  # how many people retry it at once
    channel: str

    @property
    def fix(self):
        """A later retry of a run that fails again would rightly clear it again."""
        return "retry-later" if self.after_clear == "success" and self.callbacks else "retry"


@dataclass(frozen=True)
class Fault:
    at: float
    kind: str
    seconds: float
    replica: int


@dataclass(frozen=True)
class Plan:
    failures: tuple[Failure, ...]
    faults: tuple[Fault, ...]


def make_plan(seed, size, fault_kinds):
    dice = random.Random(seed)
    to_fix = set(dice.sample(range(size.failures), size.fixes))
    failures = tuple(_failure(dice, size, number, number in to_fix) for number in range(size.failures))
    kinds = [kind for _ in range(size.rounds) for kind in dice.sample(fault_kinds, len(fault_kinds))]
    gap = size.seconds / len(kinds)
    faults = tuple(
        Fault((place + dice.random()) * gap, kind, dice.uniform(2, 12), dice.randrange(2))
        for place, kind in enumerate(kinds)
    )
    return Plan(failures, faults)


def _failure(dice, size, number, is_fixed):
    team = dice.choice(list(CHANNELS))
    return Failure(
        at=dice.uniform(0, size.seconds),
        dag_id=f"{team}_{dice.randrange(size.failures // 10):03}",
        run_id=f"run_{number:04}",
        error=dice.choice(ERRORS),
        callbacks=dice.randrange(3),
        # A run that fails again leaves nothing but the bot's own guard in the way of a second clear.
        after_clear=dice.choice(("success", "failed")),
        fixers=dice.choice((1, 2)) if is_fixed else 0,
        channel=CHANNELS[team],
    )
