"""The Slack app's manifest, and what each optional scope is for."""

from typing import Any

REQUIRED_SCOPES = ("commands", "chat:write")

# What is lost without each.
OPTIONAL_SCOPES = {
    ("app_mentions:read",): "the bot cannot be asked inside a thread",
    ("chat:write.public",): "the bot must be invited to every channel that it posts in",
    ("usergroups:read",): "user groups cannot be given rights, or be mentioned by handle",
    ("users:read",): (
        "people cannot be mentioned by handle, Airflow's notes name them by id, "
        "and colleagues in other Grid workspaces are refused"
    ),
    ("channels:read", "groups:read"): (
        "log text is left out of every channel unless a route sets log_text, "
        "and private channels must be given by id"
    ),
    ("channels:history", "groups:history"): "a crash at the wrong moment can post an alert twice",
    ("files:write",): "timelines are text bars only, with no picture",
}


def app_manifest(command: str, request_url: str | None, *, minimal: bool) -> dict[str, Any]:
    """With no `request_url` the app uses Socket Mode."""
    optional = [] if minimal else [scope for scopes in OPTIONAL_SCOPES for scope in scopes]
    address = {"request_url": request_url} if request_url else {}
    slash_command = {
        "command": command,
        "description": "Ask why an Airflow DAG is failing or stuck, and fix it",
        "usage_hint": "why my_dag | status | help",
        "should_escape": True,
        **({"url": request_url} if request_url else {}),
    }
    return {
        "display_information": {
            "name": "dagmedic",
            "description": "Names the cause of Airflow incidents, and applies the fix once you confirm it.",
        },
        "features": {
            "bot_user": {"display_name": "dagmedic", "always_online": True},
            "app_home": {"home_tab_enabled": False, "messages_tab_enabled": True},
            "slash_commands": [slash_command],
        },
        "oauth_config": {"scopes": {"bot": [*REQUIRED_SCOPES, *optional]}},
        "settings": {
            "socket_mode_enabled": request_url is None,
            "interactivity": {"is_enabled": True, **address},
            **({} if minimal else {"event_subscriptions": {**address, "bot_events": ["app_mention"]}}),
            "org_deploy_enabled": False,
            "token_rotation_enabled": False,
        },
    }
