"""Classifies network errors, and writes error messages that name the cause and what to check."""

import ssl
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from urllib3 import exceptions as network

from bot.airflow.client.messages import Reply
from bot.airflow.queries import AirflowUnreachableError, LoginError
from bot.core.threads import PoolBusyError
from bot.settings.model import DEFAULT_DEPLOYMENT

_VARIABLE_OF_KEY = {
    "url": "AIRFLOW_API_URL",
    "username": "AIRFLOW_USERNAME",
    "password": "AIRFLOW_PASSWORD",
    "token": "AIRFLOW_AUTH_TOKEN",
    "ca_file": "AIRFLOW_CA_FILE",
}
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")


class NetworkError(Exception):
    """No reply came. It keeps only the kinds of the errors behind it, whose text may hold a proxy's login."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(type(error).__name__)
        causes = list(_causes(error))

        def among(*kinds: type[BaseException]) -> bool:
            return any(isinstance(cause, kinds) for cause in causes)

        tls = next((cause for cause in causes if isinstance(cause, ssl.SSLError)), None)
        self.untrusted = tls.verify_message if isinstance(tls, ssl.SSLCertVerificationError) else None
        self.is_not_tls = getattr(tls, "reason", None) in _NOT_TLS
        self.is_unknown_host = among(network.NameResolutionError, network.LocationValueError)
        self.is_refused = among(network.NewConnectionError)
        no_connection = among(network.ConnectTimeoutError, network.LocationValueError)
        no_tunnel = any("Tunnel connection failed" in str(cause) for cause in causes)
        self.is_proxy = among(network.ProxyError) and (no_connection or no_tunnel)
        self.is_timeout = not self.is_refused and among(TimeoutError, network.TimeoutError, PoolBusyError)
        self.never_sent = bool(
            no_connection or no_tunnel or self.untrusted or self.is_not_tls or among(PoolBusyError)
        )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        wrapped = next((each for each in error.args if isinstance(each, BaseException)), None)
        error = wrapped or error.__cause__ or error.__context__


@dataclass(frozen=True)
class ErrorMessages:
    """Error messages for one deployment. They name a setting as its owner set it: by variable or by key."""

    name: str
    url: str

    @property
    def airflow(self) -> str:
        named = "" if self.name == DEFAULT_DEPLOYMENT else f" ({self.name})"
        return f"Airflow{named} at {self.url}"

    def key(self, key: str) -> str:
        if self.name == DEFAULT_DEPLOYMENT and key in _VARIABLE_OF_KEY:
            return _VARIABLE_OF_KEY[key]
        return f"deployments.{self.name}.{key}"

    def no_reply(self, fault: NetworkError) -> AirflowUnreachableError:
        url = self.key("url")
        if fault.is_proxy:
            why = "the proxy does not pass the request on. Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
        elif fault.is_unknown_host:
            why = f"its host name is not in the DNS. Check {url}, and that this machine is on its network"
        elif fault.untrusted:
            why = (
                f"its TLS certificate is not trusted ({fault.untrusted.rstrip('.')}). "
                f"For a private CA, set {self.key('ca_file')} or SSL_CERT_FILE"
            )
        elif fault.is_not_tls:
            why = f"it does not speak TLS on that port. Try http:// in {url}"
        elif fault.is_refused:
            why = f"the connection is refused or has no route. Check that Airflow is running, and {url}"
        elif fault.is_timeout:
            why = f"it timed out. Check that it is up and not overloaded, or raise {self.key('timeout')}"
        else:
            why = f"the connection broke before it answered. Check that Airflow is running, and {url}"
        return AirflowUnreachableError(f"Cannot reach {self.airflow}: {why}.")

    def bad_reply(self, reply: Reply) -> AirflowUnreachableError | LoginError:
        """The error for a redirect, an overload or a page that is not the API's."""
        if reply.is_redirect:
            return self._redirect(reply.headers.get("Location", ""))
        if reply.status == 429:
            why = f"is limiting requests (HTTP 429). Wait a little, or lower {self.key('concurrency')}"
        elif reply.status >= 500:
            page = " with an HTML error page" if reply.is_web_page else ""
            why = f"is down or restarting: it answers HTTP {reply.status}{page}. Check its web server"
        else:
            what = "an HTML page" if reply.is_web_page else "something else"
            why = (
                f"answers with {what} (HTTP {reply.status}) where its REST API should be. Check that "
                f"{self.key('url')} is Airflow's base address, and that no sign-in page stands before it"
            )
        return AirflowUnreachableError(f"{self.airflow} {why}.")

    def _redirect(self, location: str) -> AirflowUnreachableError | LoginError:
        try:
            there = urlsplit(urljoin(self.url, location))
        except ValueError:
            there = urlsplit(self.url)
        # The rest of the address may hold a session's secrets.
        origin = f"{there.scheme}://{there.netloc.rpartition('@')[2]}"
        if there.path.endswith("/version"):
            return AirflowUnreachableError(
                f"{self.airflow} redirects to {origin}. Put the final address in {self.key('url')}."
            )
        return LoginError(
            f"{self.airflow} redirects to a sign-in page at {origin}, which a bot cannot use. Exempt the "
            f"API from single sign-on, or set {self.key('token')} to a token that the sign-on accepts."
        )
