"""Reads dagmedic.toml and the environment, and names the key in each error."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from rapidfuzz import fuzz, process

from bot.core.errors import UserError
from bot.settings.fields import Section
from bot.settings.model import DEFAULT_DEPLOYMENT, Settings

Key = tuple[str | int, ...]

DEFAULT_FILE = Path("dagmedic.toml")
LARGEST_FILE = 1_000_000
_USUAL_MISTAKES = (
    "Look there for curly quotes, a no-break space, a ``` copied from Markdown, "
    "or a backslash inside double quotes (put patterns in single quotes)."
)

# The deployment that the environment describes.
AIRFLOW_VARIABLES = {
    "AIRFLOW_API_URL": "url",
    "AIRFLOW_PUBLIC_URL": "public_url",
    "AIRFLOW_USERNAME": "username",
    "AIRFLOW_PASSWORD": "password",
    "AIRFLOW_AUTH_TOKEN": "token",
    "AIRFLOW_CA_FILE": "ca_file",
}
VARIABLES: dict[str, Key] = {
    "SLACK_BOT_TOKEN": ("slack", "bot_token"),
    "SLACK_APP_TOKEN": ("slack", "app_token"),
    "SLACK_SIGNING_SECRET": ("slack", "signing_secret"),
    "SLACK_API_URL": ("slack", "api_url"),
    "DAGMEDIC_COMMAND": ("slack", "command"),
    "DAGMEDIC_CHANNEL": ("channel",),
    "DAGMEDIC_OPERATORS": ("operators",),
    "DAGMEDIC_CALLBACK_TOKEN": ("callback_token",),
    "DAGMEDIC_LISTEN": ("listen",),
    "DAGMEDIC_DATABASE_URL": ("database_url",),
    "DAGMEDIC_POLL_SECONDS": ("poll_seconds",),
    "DAGMEDIC_EXCERPTS": ("excerpts",),
    "DAGMEDIC_RUNBOOKS": ("runbooks",),
}
_SECRET_KEYS = {
    "password",
    "token",
    "bot_token",
    "app_token",
    "signing_secret",
    "callback_token",
    "database_url",
}
_PATH_KEYS = {"ca_file", "runbooks"}


def load_settings(config: Path | None = None, environment: Mapping[str, str] = os.environ) -> Settings:
    """The environment wins over the file."""
    given = {name: value.strip() for name, value in environment.items() if value.strip()}
    file = config or _configured_file(given)
    values = _read(file) if file else {}
    variables = _variables(given)
    _refuse_misspelt(given, variables)
    for variable, key in variables.items():
        if (value := _value_of(variable, key, given)) is not None:
            _put(values, key, value)
    try:
        context = {"folder": file.parent if file else Path(), "environment": given}
        return Settings.model_validate(values, context=context)
    except ValidationError as error:
        named = {key: name for name, key in variables.items() if {name, f"{name}_FILE"} & given.keys()}
        raise UserError(" ".join(_describe(each, file, named) for each in error.errors()[:5])) from None


def _configured_file(given: Mapping[str, str]) -> Path | None:
    if "DAGMEDIC_CONFIG" in given:
        return Path(given["DAGMEDIC_CONFIG"]).expanduser()
    return DEFAULT_FILE if DEFAULT_FILE.exists() else None


def _read(file: Path) -> dict[str, Any]:
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise UserError(f"{file} is larger than the limit of {LARGEST_FILE:,} bytes.")
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read the settings file {file}: {error.strerror}.") from None
    except UnicodeError:
        raise UserError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UserError(f"{file} is nested too deeply.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{file} is not valid TOML: {error}. {_USUAL_MISTAKES}") from None


def _variables(given: Mapping[str, str]) -> dict[str, Key]:
    if "AIRFLOW_API_URL" not in given:
        return VARIABLES
    name = given.get("DAGMEDIC_DEPLOYMENT", DEFAULT_DEPLOYMENT)
    return VARIABLES | {variable: ("deployments", name, key) for variable, key in AIRFLOW_VARIABLES.items()}


def _refuse_misspelt(given: Mapping[str, str], variables: Mapping[str, Key]) -> None:
    """Refuses only near misses, because Kubernetes and Airflow set variables with the same prefixes."""
    known = [*AIRFLOW_VARIABLES, *variables, "DAGMEDIC_CONFIG", "DAGMEDIC_DEPLOYMENT"]
    unset = [name for name in known if not {name, f"{name}_FILE"} & given.keys()]
    for name in given:
        if name.upper().startswith("DAGMEDIC_") and name.removesuffix("_FILE") not in known:
            near = process.extractOne(name.upper(), unset, scorer=fuzz.ratio, score_cutoff=90)
            if near:
                raise UserError(f"{name} is not a setting. Did you mean {near[0]}?")


def _value_of(variable: str, key: Key, given: Mapping[str, str]) -> object:
    if variable not in given:
        secret_file = given.get(f"{variable}_FILE") if key[-1] in _SECRET_KEYS else None
        return {"file": str(Path(secret_file).expanduser().absolute())} if secret_file else None
    value = given[variable]
    if key[-1] != "password" and len(value) > 1 and value[0] + value[-1] in ('""', "''", "“”"):
        value = value[1:-1]  # an env file keeps the quotes that a shell would remove
    return Path(value).expanduser().absolute() if key[-1] in _PATH_KEYS else value


def _put(values: dict[Any, Any], key: Key, value: object) -> None:
    for part in key[:-1]:
        values = values.setdefault(part, {})
        if not isinstance(values, dict):
            raise UserError(f"In the settings file, {part}: expected a table, written [{part}].")
    values[key[-1]] = value


def _describe(error: ErrorDetails, file: Path | None, variables: Mapping[Key, str]) -> str:
    key = tuple(part for part in error["loc"] if part != "[key]")
    if error["type"] == "extra_forbidden":
        known = _sibling_keys(key)
        near = process.extractOne(str(key[-1]).lower(), known, scorer=fuzz.WRatio, score_cutoff=70)
        problem = (
            f"unknown key. Did you mean {near[0]}?" if near else f"unknown key. Known: {', '.join(known)}."
        )
    elif error["type"] == "missing":
        problem = "this key is required."
    else:
        message = error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        problem = message.rstrip(".") + "."
    return f"{_location(key, file, variables)}: {problem}"


def _location(key: Key, file: Path | None, variables: Mapping[Key, str]) -> str:
    for variable_key, name in variables.items():
        if key[: len(variable_key)] == variable_key:
            return name
    if key[:1] == ("deployments",) and len(key) <= 3 and (*key[:2], "url") in variables:
        return "The AIRFLOW_* variables"
    path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
    return f"{file or 'Settings'}, {path}" if path else str(file or "Settings")


def _sibling_keys(key: Key) -> list[str]:
    section: type[Section] = Settings
    for part in key[:-1]:
        if field := section.model_fields.get(str(part)):
            section = next(sections_in(field.annotation), section)
    return [field.alias or name for name, field in section.model_fields.items()]


def sections_in(annotation: object) -> Iterator[type[Section]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)
