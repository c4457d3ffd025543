"""One deployment's reader and links. Nothing is sent until the first query."""

from typing import Self

from bot.airflow.auth.hosted import ComposerLogin, MwaaLogin
from bot.airflow.auth.logins import Login, NoLogin, PasswordLogin, TokenLogin
from bot.airflow.client.api import Api
from bot.airflow.client.errors import ErrorMessages
from bot.airflow.client.session import Session
from bot.airflow.client.transport import Transport
from bot.airflow.links import Links, base_url
from bot.airflow.logs import Condense, Logs
from bot.airflow.reader import AirflowReader
from bot.airflow.rows import Mask
from bot.core.threads import SingleFlight
from bot.evidence.sources import Reader
from bot.settings.deployments import DeploymentSettings


class Connection:
    def __init__(self, name: str, settings: DeploymentSettings, *, condense: Condense, mask: Mask) -> None:
        url = base_url(settings.url)
        self.name = name
        self.links = Links(settings.public_url or url)
        self.login = _kind_of_login(settings)(settings, ErrorMessages(name, url))
        self._flights = SingleFlight()
        self._transport = Transport(url, settings.ca_file)
        session = Session(self._transport, self.login, self.links, self._flights)
        self.api = Api(self._transport, session, settings, self._flights, mask)
        self.reader: Reader = AirflowReader(self.api, Logs(self.api, settings, condense))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._flights.close()
        self._transport.close()


def _kind_of_login(settings: DeploymentSettings) -> type[Login]:
    if settings.token:
        return TokenLogin
    if settings.password:
        return PasswordLogin
    hosted: dict[str, type[Login]] = {"composer": ComposerLogin, "mwaa": MwaaLogin}
    return hosted.get(settings.platform, NoLogin)
