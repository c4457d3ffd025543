"""Logins that a cloud's own library provides. The libraries are extras, and are imported on first use."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from http.cookies import SimpleCookie
from typing import Any, TypeVar

from bot.airflow.auth.logins import Credential, Login, Send, bearer
from bot.airflow.client.messages import Reply, Request
from bot.airflow.queries import AirflowUnreachableError, LoginError
from bot.core.threads import ThreadPool

Result = TypeVar("Result")

_GOOGLE_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_RENEW_EARLY_SECONDS = 120
_MWAA_SESSION_SECONDS = 12 * 3600
_MWAA_LOGIN_PATH = {2: "/aws_mwaa/login", 3: "/pluginsv2/aws_mwaa/login"}


class _CloudLogin(Login):
    async def _call_cloud(self, cloud: str, work: Callable[[float], Result]) -> Result:
        seconds = self.settings.timeout.total_seconds()
        try:
            # The work includes the library's import and its search for credentials.
            return await ThreadPool(1).run(partial(work, seconds), max(3 * seconds, 30))
        except ImportError:
            raise LoginError(
                f"{self.errors.airflow} needs a library that is not installed. "
                f"Install dagmedic[{self.settings.platform}]."
            ) from None
        except TimeoutError:
            raise self._unreachable(cloud) from None

    def _unreachable(self, cloud: str) -> AirflowUnreachableError:
        return AirflowUnreachableError(
            f"Cannot reach {cloud} to log in to {self.errors.airflow}. Check the network and the proxy."
        )

    def _no_token(self, cloud: str, why: str) -> LoginError:
        return LoginError(f"{cloud} gives no token for {self.errors.airflow}: {why}.")


class ComposerLogin(_CloudLogin):
    description = "with Google credentials"

    async def sign_in(self, major: int, send: Send) -> Credential:
        return (await self.token_and_project())[0]

    async def token_and_project(self) -> tuple[Credential, str | None]:
        return await self._call_cloud("Google", self._access_token)

    def advice(self, major: int, reply: Reply) -> str:
        return (
            "give the Google account roles/composer.user and an Airflow role, "
            "and allow this machine's address in the environment's web server access control"
        )

    def _access_token(self, seconds: float) -> tuple[Credential, str | None]:
        from google.auth import exceptions
        from google.auth.transport.requests import Request as GoogleRequest

        key = self.errors.key("google_key_file")
        try:
            account, project = self._account()
            account.refresh(partial(GoogleRequest(), timeout=seconds))
        except exceptions.TransportError:
            raise self._unreachable("Google") from None
        except exceptions.RefreshError:
            raise self._no_token("Google", f"the credentials are revoked or expired. Check {key}") from None
        except (exceptions.GoogleAuthError, ValueError, OSError):
            why = f"no usable credentials were found. Set {key} to a service account's key, or set up ADC"
            raise self._no_token("Google", why) from None
        left = (account.expiry.replace(tzinfo=UTC) - datetime.now(UTC)).total_seconds()
        return Credential(bearer(account.token), True, left - _RENEW_EARLY_SECONDS), project

    def _account(self) -> tuple[Any, str | None]:
        import google.auth
        from google.oauth2.service_account import Credentials

        if key_file := self.settings.google_key_file:
            account = Credentials.from_service_account_file(key_file, scopes=[_GOOGLE_SCOPE])  # type: ignore[no-untyped-call]
            return account, account.project_id
        return google.auth.default(scopes=[_GOOGLE_SCOPE])


class MwaaLogin(_CloudLogin):
    description = "with AWS credentials"

    async def sign_in(self, major: int, send: Send) -> Credential:
        token = await self._call_cloud("AWS", self._web_token)
        reply = await send(Request("POST", _MWAA_LOGIN_PATH[major], form={"token": token}, accept="*/*"))
        if reply.status >= 500:
            raise self.errors.bad_reply(reply)
        cookies = SimpleCookie()
        for header in reply.headers.getlist("Set-Cookie"):
            cookies.load(header.partition(";")[0])  # it would take an unknown attribute for a cookie
        cookie = cookies.get("session" if major == 2 else "_token")
        if reply.status >= 400 or cookie is None or not cookie.value:
            raise self.refusal(major, reply)
        headers = {"Cookie": f"session={cookie.value}"} if major == 2 else bearer(cookie.value)
        return Credential(headers, True, _MWAA_SESSION_SECONDS - _RENEW_EARLY_SECONDS)

    def advice(self, major: int, reply: Reply) -> str:
        return (
            f"check that {self.errors.key('url')} belongs to the environment "
            f"{self.settings.mwaa_environment}, and that the IAM policy names an Airflow role that reads DAGs"
        )

    def client(self, service: str) -> Any:
        """A boto3 client with this login's credentials. It blocks."""
        import boto3
        from botocore.config import Config

        seconds = self.settings.timeout.total_seconds()
        config = Config(connect_timeout=seconds, read_timeout=seconds, retries={"total_max_attempts": 1})
        aws = boto3.Session(profile_name=self.settings.aws_profile, region_name=self.settings.aws_region)
        return aws.client(service, config=config)

    def _web_token(self, _seconds: float) -> str:
        from botocore import exceptions

        key = self.errors.key
        try:
            mwaa = self.client("mwaa")
            return str(mwaa.create_web_login_token(Name=self.settings.mwaa_environment)["WebToken"])
        except (exceptions.ConnectionError, exceptions.HTTPClientError):
            raise self._unreachable("AWS") from None
        except exceptions.ClientError as error:
            why = (
                f"it answers {error.response['Error']['Code']}. Check {key('mwaa_environment')}, "
                f"{key('aws_region')}, and that the IAM policy allows airflow:CreateWebLoginToken"
            )
        except exceptions.NoRegionError:
            why = f"no region is set. Set {key('aws_region')}"
        except exceptions.ParamValidationError:
            why = f"{key('mwaa_environment')} is not the name of an environment"
        except exceptions.BotoCoreError as error:
            why = (
                f"no usable credentials were found ({type(error).__name__}). "
                f"Give this machine an IAM role, or set {key('aws_profile')}"
            )
        raise self._no_token("AWS", why)
