"""Change how many slots a pool has, or create one that tasks are waiting for."""

import re
from dataclasses import replace

from rapidfuzz import process

from bot.airflow.model import Pool
from bot.airflow.queries import ListPools
from bot.airflow.writer import Writer
from bot.core.blocks import TextInput
from bot.core.errors import UserError
from bot.core.text import Text, counted, say
from bot.diagnosis.findings import Fix
from bot.fixes.action import FixAction, Plan, StepResult
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step, TargetedFix
from bot.fixes.parsing import CommandLine, values_in
from bot.parsing.locate import AmbiguousError
from bot.parsing.words import bare

MOST_SLOTS = 100_000


class ResizePool(FixAction):
    id = "resize-pool"
    label = "Resize pool"
    verb = "resize {}"
    did = "resized {}"
    example = "my_pool [slots]"
    purpose = "change a pool's slots, or create it"
    right = "pool"
    acts_on = "pool"
    takes = "slots"
    is_instant = True

    @classmethod
    async def parse(cls, line: CommandLine) -> TargetedFix:
        fleet, name = line.contexts.fleet, bare(line.first)
        rest = [word for word in values_in(line.rest) if word.lower() not in ("to", "slots")]
        if not name or len(name) > 256 or len(rest) > 1:
            raise UserError(line.usage)
        deployment = fleet.deployments[0]
        if "/" in name:
            prefix, _, name = name.partition("/")
            deployment = fleet.named(prefix)
        elif len(fleet.deployments) > 1:
            choices = [f"{each.name}/{name}" for each in fleet.deployments]
            raise AmbiguousError(line.first, choices, "In which deployment?")
        arguments = {"pool": name, **({"slots": rest[0]} if rest else {})}
        return TargetedFix(deployment.name, Fix(remedy=cls.id, arguments=arguments))

    def target(self, fix: Fix) -> str:
        return f"pool/{fix.arguments['pool']}"

    async def resolve(self, context: FixContext, fix: Fix) -> Fix:
        typed, names = fix.arguments["pool"], await _pools(context)
        alike = (each for each in names if each.lower() == typed.lower())
        name = typed if typed in names else next(alike, typed)
        resolved = replace(fix, arguments=fix.arguments | {"pool": name})
        if "slots" in fix.arguments:
            self.validate(resolved)
            return resolved
        pool = names.get(name)
        suggested = pool.slots + max(1, min(pool.waiting_slots, pool.slots)) if pool else 1
        return replace(resolved, arguments=resolved.arguments | {"slots": str(suggested)})

    async def plan(self, context: FixContext, fix: Fix) -> Plan:
        name = fix.arguments["pool"]
        pool = (await _pools(context)).get(name)
        if pool is None:
            change = say("There is no such pool, so it will be *created*.")
        elif pool.slots < 0:
            raise NotApplicableError(f"The pool {context.name(name)} has no limit, so it holds nothing up.")
        else:
            template = "It has {} now: {} in use, and {} waited for."
            change = say(template, counted(pool.slots, "slot"), pool.occupied_slots, pool.waiting_slots)
        return Plan(
            what=say("the pool {}", context.name(name)),
            changes=(change, say("The new size stays until someone changes it.")),
            basis={"slots": pool and pool.slots},
            before={"slots": pool and pool.slots},
            inputs=(TextInput("slots", "New number of slots", fix.arguments["slots"]),),
        )

    async def risks(self, context: FixContext, fix: Fix) -> list[Text]:
        name, pools = fix.arguments["pool"], await _pools(context)
        risks = [say("A pool usually protects a database or an API. More slots put more load on it at once.")]
        if name not in pools and (near := process.extractOne(name, list(pools), score_cutoff=80)):
            risks.insert(0, say("The name may be a slip: there is a pool called `{}`.", near[0]))
        return risks

    def validate(self, fix: Fix) -> None:
        typed = fix.arguments.get("slots", "")
        if not re.fullmatch("[0-9]{1,6}", typed) or int(typed) > MOST_SLOTS:
            raise UserError(
                f"The number of slots must be a whole number from 0 to {MOST_SLOTS}, not “{typed[:20]}”."
            )

    async def send(self, writer: Writer, step: Step) -> None:
        write = writer.create_pool if step.before["slots"] is None else writer.resize_pool
        await write(step.fix.arguments["pool"], int(step.fix.arguments["slots"]))

    async def is_applied(self, context: FixContext, step: Step) -> bool:
        pool = (await _pools(context)).get(step.fix.arguments["pool"])
        return pool is not None and pool.slots == int(step.fix.arguments["slots"])

    async def verify(self, context: FixContext, step: Step) -> StepResult:
        slots = counted(int(step.fix.arguments["slots"]), "slot")
        if not await self.is_applied(context, step):
            return StepResult("failed", say("Airflow accepted, but the pool does not have {}.", slots))
        before = "did not exist" if step.before["slots"] is None else f"had {step.before['slots']}"
        return StepResult("worked", say("It has {} now, and {} before.", slots, before))


async def _pools(context: FixContext) -> dict[str, Pool]:
    return {pool.name: pool for pool in await context.read(ListPools(), "the pools")}
