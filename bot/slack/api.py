"""Calls to Slack's Web API, with each failure classified by what to do about it."""

from collections.abc import Awaitable
from datetime import timedelta
from typing import Any

from aiohttp import ClientError
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.web.async_client import AsyncWebClient
from slack_sdk.web.async_slack_response import AsyncSlackResponse

from bot.core import metrics
from bot.core.errors import UserError
from bot.core.ports import ChatError, FailureKind
from bot.settings.model import SlackSettings

TIMEOUT_SECONDS = 10

_CODES: dict[FailureKind, str] = {
    "destination": "not_in_channel channel_not_found is_archived restricted_action ekm_access_denied "
    "team_access_not_granted messages_tab_disabled cannot_reply_to_message thread_not_found no_permission "
    "access_denied team_not_found message_limit_exceeded",
    "content": "invalid_blocks msg_blocks_too_long msg_too_long no_text metadata_too_large invalid_metadata "
    "view_too_large invalid_arguments",
    "gone": "message_not_found cant_update_message edit_window_closed is_inactive",
    "credentials": "invalid_auth not_authed token_revoked token_expired account_inactive missing_scope "
    "not_allowed_token_type",
    "wait": "ratelimited rate_limited service_unavailable org_login_required",
    "unknown": "internal_error fatal_error request_timeout",
}


def web_client(settings: SlackSettings) -> AsyncWebClient:
    if settings.bot_token is None:
        raise UserError("SLACK_BOT_TOKEN is not set. Create the app from `dagmedic manifest` and install it.")
    return AsyncWebClient(
        token=settings.bot_token.get_secret_value(),
        base_url=settings.api_url.rstrip("/") + "/",
        timeout=TIMEOUT_SECONDS,
        retry_handlers=[],  # the default repeats a post whose connection dropped, which doubles it
    )


async def call(request: Awaitable[AsyncSlackResponse]) -> Any:
    try:
        return await request
    except SlackApiError as error:
        failure = _classified(error.response)
    except (ClientError, SlackClientError, TimeoutError) as error:
        failure = ChatError("unknown", f"no answer ({type(error).__name__})")
    metrics.slack_errors.labels(failure.kind).inc()
    raise failure


def next_cursor(page: Any) -> str | None:
    return (page.get("response_metadata") or {}).get("next_cursor") or None


def _classified(response: Any) -> ChatError:
    data = getattr(response, "data", None)
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    code = str(data.get("error") or f"HTTP {status}") if isinstance(data, dict) else f"HTTP {status}"
    if status == 429:
        wait = str(response.headers.get("Retry-After", ""))
        return ChatError("wait", code, timedelta(seconds=int(wait)) if wait.isdecimal() else None)
    kind = next((kind for kind, codes in _CODES.items() if code.startswith(tuple(codes.split()))), None)
    # A server error, or a 200 that is not Slack's JSON, does not say that the call was turned down.
    is_refusal = not code.startswith(("HTTP 2", "HTTP 5", "HTTP None"))
    return ChatError(kind or ("refused" if is_refusal else "unknown"), code)
