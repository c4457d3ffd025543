"""Assets, which Airflow 2 calls datasets."""

from collections.abc import Collection

from bot.airflow.model import Asset, AssetCondition
from bot.airflow.queries import ListAssets
from bot.diagnosis.evidence import Evidence


def lacking_assets(condition: AssetCondition, arrived: Collection[str]) -> tuple[str, ...]:
    """The URIs that could still help to meet the condition; none once it is met."""
    if condition.uri is not None:
        return () if condition.uri in arrived else (condition.uri,)
    parts = [lacking_assets(part, arrived) for part in condition.parts]
    if condition.needs == "any" and not all(parts):
        return ()
    return tuple(dict.fromkeys(uri for part in parts for uri in part))


def find_asset(evidence: Evidence, name: str) -> Asset | None:
    """By URI or name. Airflow 3 ends some URIs with a slash that their authors never wrote."""
    wanted = name.rstrip("/")
    # Airflow searches URIs only, so a name is looked for among the first assets.
    queries = ListAssets(containing=wanted), ListAssets()
    evidence.need(*queries)
    assets = [asset for page in map(evidence.get, queries) if page for asset in page.items]
    for spelled in (str, str.casefold):
        for asset in assets:
            if spelled(wanted) in (spelled(asset.uri.rstrip("/")), spelled(asset.name.rstrip("/"))):
                return asset
    return None
