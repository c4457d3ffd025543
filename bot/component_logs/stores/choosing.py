"""The store that the settings name. On MWAA and Composer, the login itself leads to one."""

from bot.airflow.auth.hosted import ComposerLogin, MwaaLogin
from bot.airflow.auth.logins import Login
from bot.component_logs.search import LogStore
from bot.component_logs.stores.cloud_logging import CloudLogging
from bot.component_logs.stores.cloudwatch import CloudWatch
from bot.component_logs.stores.files import Files
from bot.component_logs.stores.loki import Loki
from bot.component_logs.stores.opensearch import OpenSearch
from bot.evidence.budget import Budget
from bot.settings.component_logs import ComponentLogsSettings


def store_for(login: Login) -> LogStore | None:
    settings, budget = login.settings.component_logs, Budget()
    match settings, login:
        case ComponentLogsSettings(kind="files") as files, _:
            return Files(files.paths, budget)
        case ComponentLogsSettings(kind="opensearch") as server, _:
            return OpenSearch(server, budget)
        case ComponentLogsSettings(kind="loki") as server, _:
            return Loki(server, budget)
        case _, MwaaLogin() as aws:
            return CloudWatch(aws, budget)
        case _, ComposerLogin() as google:
            return CloudLogging(settings or ComponentLogsSettings(kind="cloud-logging"), google, budget)
    return None
