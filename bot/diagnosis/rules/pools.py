"""Pools that are full or do not exist."""

from collections.abc import Sequence
from dataclasses import replace

from bot.airflow.model import Pool, TaskInstance
from bot.airflow.queries import ListPools, ListTaskInstances, ListWarnings
from bot.core.text import Text, counted, say
from bot.diagnosis.chains import Follower, chained
from bot.diagnosis.evidence import Evidence
from bot.diagnosis.findings import Finding, Fix, Resource
from bot.diagnosis.naming import names
from bot.diagnosis.queries import SLOT_HOLDING_STATES
from bot.diagnosis.rules.deadlock import held_by_waiters
from bot.diagnosis.rules.ids import POOL_FULL
from bot.diagnosis.rules.slot_wait import AT_WORK, Wait, behind_holder, dependencies_of, held_by, oldest_of


def explain_pool(wait: Wait, follower: Follower) -> Finding | None:
    evidence, name = wait.evidence, wait.task.pool
    pools = evidence.get(ListPools())
    pool = next((each for each in pools or () if each.name == name), None)
    refusals = [each.reason for each in evidence.get(dependencies_of(wait.task)) or () if "Pool" in each.name]
    thing, facts = Resource("pool", name), {"pool": name}
    if pool is None and (pools is not None or _is_said_to_be_missing(wait, refusals)):
        existing = say("The pools are {}.", names((each.name for each in pools), 5)) if pools else Text()
        finding = wait.finding(
            "pool-missing", "high", say("asks for pool `{}`, which does not exist", name), existing
        )
        size = {"pool": name, "slots": str(wait.widest)}
        create = Fix(remedy="resize-pool", dag_id=wait.run.dag_id, arguments=size)
        return replace(finding, fixes=(create,), alertable=True, thing=thing, facts=size)
    if pool and 0 < pool.slots < wait.task.pool_slots:
        return replace(_too_wide(wait, pool), thing=thing, facts=facts)
    if not refusals and (pool is None or pool.slots < 0 or pool.open_slots > 0):
        return None
    holders = _holders(evidence, name, pool)
    if wait.is_by_design(holders):
        return None
    finding = wait.finding(
        POOL_FULL, "high", say("waits for a slot in pool `{}`", name), _usage(evidence, pool, holders)
    )
    if pool:
        slots = str(pool.slots + max(1, min(wait.count, pool.slots)))
        grow = Fix(remedy="resize-pool", dag_id=wait.run.dag_id, arguments={"pool": name, "slots": slots})
        finding = replace(finding, fixes=(grow,))
    if oldest := oldest_of(evidence, holders):
        facts["holder"] = f"{oldest.dag_id}.{oldest.task_id}"
    finding = replace(finding, thing=thing, facts=facts)
    idle = held_by_waiters(finding, wait, holders, say("a slot in pool `{}`", name))
    if idle and idle.cause != POOL_FULL:
        return idle
    behind = behind_holder(evidence, holders, follower)
    return chained(idle or finding, behind, say("pool `{}`", name), keep_fixes=True)


def _too_wide(wait: Wait, pool: Pool) -> Finding:
    task = wait.task
    finding = wait.finding(
        POOL_FULL,
        "high",
        say("can never start: it needs more slots than pool `{}` has", pool.name),
        say("It has `pool_slots={}`, and the whole pool has {}.", task.pool_slots, pool.slots),
    )
    size = {"pool": pool.name, "slots": str(task.pool_slots)}
    return replace(
        finding,
        next_step=say(
            "Lower `pool_slots` on `{}` to {} or less, or enlarge the pool.", task.task_id, pool.slots
        ),
        fixes=(Fix(remedy="resize-pool", dag_id=task.dag_id, arguments=size),),
        alertable=True,
    )


def explain_unseen_pool(wait: Wait) -> Finding | None:
    """The finding for a long wait when the pools, its likeliest reason, could not be read."""
    evidence = wait.evidence
    is_blind = evidence.problem(ListPools()) and evidence.problem(dependencies_of(wait.task))
    if not is_blind or wait.waited <= evidence.settings.queued_after:
        return None
    finding = wait.finding(
        "unknown",
        "low",
        say("is ready and has not started"),
        say("Its pool, `{}`, may be full, but the pools could not be read.", wait.task.pool),
    )
    step = say("Look at that pool in Airflow, under Admin, Pools.")
    return replace(finding, next_step=step, alertable=False)


def _is_said_to_be_missing(wait: Wait, refusals: Sequence[str]) -> bool:
    """For a login that may not list the pools, such as a Viewer on Airflow 2.7."""
    if refusals:
        return any("non-existent" in reason for reason in refusals)
    return any(
        warning.kind == "non-existent pool" and repr(wait.task.pool) in warning.message
        for warning in wait.evidence.items(ListWarnings(wait.run.dag_id))
    )


def _holders(evidence: Evidence, name: str, pool: Pool | None) -> list[TaskInstance]:
    page = evidence.get(AT_WORK)
    if page is None or page.truncated or (pool and pool.include_deferred):
        states = (*SLOT_HOLDING_STATES, "deferred") if pool and pool.include_deferred else SLOT_HOLDING_STATES
        page = evidence.get(ListTaskInstances(pool=name, states=states))
    return [each for each in (page.items if page else ()) if each.pool == name]


def _usage(evidence: Evidence, pool: Pool | None, holders: Sequence[TaskInstance]) -> Text:
    if pool and pool.slots == 0:
        return say("The pool has no slots at all, so nothing in it can ever start.")
    if pool and not pool.occupied_slots:
        return say(
            "The task needs more than the pool's {}, so it can never start.", counted(pool.slots, "slot")
        )
    if pool and pool.occupied_slots < pool.slots:
        taken = f"Too few slots are free for it: {pool.occupied_slots} of {pool.slots} are"
    elif pool:
        taken = "The pool's only slot is" if pool.slots == 1 else f"All {pool.slots} slots of the pool are"
    else:
        taken = "The pool's slots are"
    return say("{} held{}", taken, held_by(evidence, holders))
