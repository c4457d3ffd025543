"""The deployments as one person may see them."""

from dataclasses import replace

from bot.fleet import Fleet
from bot.remedies.desk import Remedies


async def fleet_for(user: str, fleet: Fleet, remedies: Remedies) -> Fleet:
    """No search of it suggests a DAG that the user may not read about. Turns outsiders away."""
    deployments = [
        replace(each, knowledge=replace(each.knowledge, may_read=await remedies.readable_by(user, each)))
        for each in fleet.deployments
    ]
    return replace(fleet, deployments=tuple(deployments))
