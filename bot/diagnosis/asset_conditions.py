"""The condition on which a DAG is scheduled, such as `A | (B & C)`."""

from collections.abc import Collection, Iterator

from bot.airflow.model import Asset, AssetCondition
from bot.airflow.queries import ListAssets
from bot.core.text import Text, code, join, say
from bot.diagnosis.evidence import Evidence

MOST_NAMED = 4


def leaves(condition: AssetCondition) -> Iterator[AssetCondition]:
    if condition.uri is not None:
        yield condition
    for part in condition.parts:
        yield from leaves(part)


def resolved(
    evidence: Evidence, dag_id: str, condition: AssetCondition
) -> tuple[AssetCondition, dict[str, Asset]]:
    """The condition with URIs in place of names and aliases, and the known assets by URI."""
    known = evidence.items(ListAssets(dag_id=dag_id))
    # Airflow does not list for a DAG what it reaches through an alias or a reference.
    if {each.uri for each in leaves(condition)} - {asset.uri for asset in known}:
        known += evidence.items(ListAssets())
    assets = {asset.uri: asset for asset in known}

    def resolve(part: AssetCondition) -> AssetCondition:
        if part.uri is None:
            return AssetCondition(needs=part.needs, parts=tuple(map(resolve, part.parts)))
        found = [
            AssetCondition(uri=asset.uri)
            for asset in assets.values()
            if part.uri in (asset.aliases if part.is_alias else (asset.uri, asset.name))
        ]
        return AssetCondition(needs="any", parts=tuple(found)) if found else part

    return resolve(condition), assets


def unmet(condition: AssetCondition, arrived: Collection[str]) -> AssetCondition | None:
    """What is left of it once these have arrived. None when it is met."""
    if condition.uri is not None:
        return None if condition.uri in arrived else condition
    parts = [unmet(part, arrived) for part in condition.parts]
    left = tuple(filter(None, parts))
    if not left or (condition.needs == "any" and len(left) < len(parts)):
        return None
    return left[0] if len(left) == 1 else AssetCondition(needs=condition.needs, parts=left)


def in_words(condition: AssetCondition, *, is_inner: bool = False) -> Text:
    """Gives "`A` or (`B` and `C`)"."""
    if condition.uri is not None:
        return say("alias `{}`", condition.uri) if condition.is_alias else code(condition.uri)
    if len(condition.parts) == 1:
        return in_words(condition.parts[0], is_inner=is_inner)
    parts: list[Text | str] = [in_words(part, is_inner=True) for part in condition.parts[:MOST_NAMED]]
    if more := len(condition.parts[MOST_NAMED:]):
        parts.append(f"{more} more")
    words = join(parts, " and " if condition.needs == "all" else " or ")
    return say("({})", words) if is_inner else words
