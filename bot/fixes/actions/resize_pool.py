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
from bot.fixes.action import FixAction, Plan, Verdict
from bot.fixes.context import FixContext, NotApplicableError
from bot.fixes.model import Step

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
    is_instant = True

    def target(self, fix: Fix) -> str:
        return f"pool/{fix.arguments['pool']}"

    async def aim(self, site: FixContext, fix: Fix) -> Fix:
        typed, names = fix.arguments["pool"], await _pools(site)
        name = (
            typed
            if typed in names
            else next((each for each in names if each.lower() == typed.lower()), typed)
        )
        aimed = replace(fix, arguments=fix.arguments | {"pool": name})
        if "slots" in fix.arguments:
            self.accept(aimed)
            return aimed
        pool = names.get(name)
        suggested = pool.slots + max(1, min(pool.waiting_slots, pool.slots)) if pool else 1
        return replace(aimed, arguments=aimed.arguments | {"slots": str(suggested)})

    async def plan(self, site: FixContext, fix: Fix) -> Plan:
        name = fix.arguments["pool"]
        pool = (await _pools(site)).get(name)
        if pool is None:
            change = say("There is no such pool, so it will be *created*.")
        elif pool.slots < 0:
            raise NotApplicableError(f"The pool {site.name(name)} has no limit, so it holds nothing up.")
        else:
            template = "It has {} now: {} in use, and {} waited for."
            change = say(template, counted(pool.slots, "slot"), pool.occupied_slots, pool.waiting_slots)
        return Plan(
            what=say("the pool {}", site.name(name)),
            changes=(change, say("The new size stays until someone changes it.")),
            basis={"slots": pool and pool.slots},
            before={"slots": pool and pool.slots},
            inputs=(TextInput("slots", "New number of slots", fix.arguments["slots"]),),
        )

    async def risks(self, site: FixContext, fix: Fix) -> list[Text]:
        name, pools = fix.arguments["pool"], await _pools(site)
        risks = [say("A pool usually protects a database or an API. More slots put more load on it at once.")]
        if name not in pools and (near := process.extractOne(name, list(pools), score_cutoff=80)):
            risks.insert(0, say("The name may be a slip: there is a pool called `{}`.", near[0]))
        return risks

    def accept(self, fix: Fix) -> None:
        typed = fix.arguments.get("slots", "")
        if not re.fullmatch("[0-9]{1,6}", typed) or int(typed) > MOST_SLOTS:
            raise UserError(
                f"The number of slots must be a whole number from 0 to {MOST_SLOTS}, not “{typed[:20]}”."
            )

    async def send(self, writer: Writer, step: Step) -> None:
        write = writer.create_pool if step.before["slots"] is None else writer.resize_pool
        await write(step.fix.arguments["pool"], int(step.fix.arguments["slots"]))

    async def has_landed(self, site: FixContext, step: Step) -> bool:
        pool = (await _pools(site)).get(step.fix.arguments["pool"])
        return pool is not None and pool.slots == int(step.fix.arguments["slots"])

    async def verify(self, site: FixContext, step: Step) -> Verdict:
        slots = counted(int(step.fix.arguments["slots"]), "slot")
        if not await self.has_landed(site, step):
            return Verdict("failed", say("Airflow accepted, but the pool does not have {}.", slots))
        before = "did not exist" if step.before["slots"] is None else f"had {step.before['slots']}"
        return Verdict("worked", say("It has {} now, and {} before.", slots, before))


async def _pools(site: FixContext) -> dict[str, Pool]:
    return {pool.name: pool for pool in await site.read(ListPools(), "the pools")}
