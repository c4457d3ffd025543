"""The deployments as one person may see them."""

from dataclasses import replace

from bot.deployments.fleet import Fleet
from bot.fixes.service import FixService


async def fleet_for(user: str, fleet: Fleet, remedies: FixService) -> Fleet:
    """No search of it suggests a DAG that the user may not read about. Turns outsiders away."""
    deployments = [
        replace(each, knowledge=replace(each.knowledge, may_read=await remedies.readable_by(user, each)))
        for each in fleet.deployments
    ]
    return replace(fleet, deployments=tuple(deployments))
