"""Assets, which Airflow 2 calls datasets."""

from bot.airflow.model import Asset
from bot.airflow.queries import ListAssets
from bot.diagnosis.evidence import Evidence


def find_asset(evidence: Evidence, name: str) -> Asset | None:
    """By URI or name. Airflow 3 ends some URIs with a slash that their authors never wrote."""
    wanted = name.rstrip("/")
    # Airflow searches URIs only, so a name is looked for among the first assets.
    queries = ListAssets(containing=wanted), ListAssets()
    evidence.need(*queries)
    assets = [asset for query in queries for asset in evidence.items(query)]
    for spelled in (str, str.casefold):
        for asset in assets:
            if spelled(wanted) in (spelled(asset.uri.rstrip("/")), spelled(asset.name.rstrip("/"))):
                return asset
    return None
