"""Field types that several sections of the settings use."""

import os
import re
import ssl
from collections.abc import Iterable
from datetime import timedelta
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationInfo

from bot.core.errors import UserError
from bot.core.masking import compile_pattern

_SECONDS_IN = {
    unit: seconds
    for units, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
        ("w week weeks", 604800),
    )
    for unit in units.split()
}
_DURATION_PART = re.compile(r"(\d{1,6}(?:\.\d+)?)\s*([a-z]+)\s*")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


def parse_duration(text: str) -> timedelta:
    spelled = text.strip().lower()
    parts = _DURATION_PART.findall(spelled)
    if not parts or _DURATION_PART.sub("", spelled) or any(unit not in _SECONDS_IN for _, unit in parts):
        raise ValueError('expected a duration such as "90s", "15m", "2h" or "7d"')
    return timedelta(seconds=sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts))


def matches_any(name: str, patterns: tuple[str, ...]) -> bool:
    """Shell-style patterns such as `sales_*`, in any letter case."""
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def any_matches(names: Iterable[str], patterns: tuple[str, ...]) -> bool:
    return any(matches_any(name, patterns) for name in names)


def is_pattern(text: str) -> bool:
    return any(wildcard in text for wildcard in "*?[")


def lowercased(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _duration(value: Any) -> Any:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


def _words(value: Any) -> Any:
    return value.replace(",", " ").replace(";", " ").split() if isinstance(value, str) else value


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split_at(separators: str, items: tuple[str, ...]) -> tuple[str, ...]:
    """Splits each item. A blank one is kept, to match nothing: an empty list would match everything."""
    one = rf"(?:\[[^\[\]]*\]|[^{separators}])+"
    return tuple(
        part for item in items for part in [*filter(None, map(str.strip, re.findall(one, item)))] or [""]
    )


def _possible_ids(patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if odd := re.search(r"[^\w.*?-]", re.sub(r"\[[^\[\]]*\]", "", pattern)):
            raise ValueError(
                f"{pattern!r} can match nothing, because no id has {odd[0]!r} in it. "
                'Give ids or shell-style patterns, such as ["sales", "billing_*"]'
            )
    return patterns


def _mask(pattern: str) -> str:
    if any(character < " " and character not in "\t\n" for character in pattern):
        raise ValueError(
            'in double quotes, TOML turns "\\b" or the like into a control character, which no log keeps. '
            "Put the pattern in single quotes"
        )
    try:
        compile_pattern(pattern)
    except UserError as error:
        raise ValueError(str(error)) from None
    return pattern


def _relative_to_config(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


def _secret(value: Any, info: ValidationInfo) -> Any:
    match value:
        case {"env": str(name)} if len(value) == 1:
            if secret := (info.context or {}).get("environment", os.environ).get(name):
                return secret
            raise ValueError(f"the environment variable {name} is not set")
        case {"file": str(name)} if len(value) == 1:
            try:
                return _relative_to_config(Path(name), info).read_text(encoding="utf-8-sig").strip()
            except (OSError, UnicodeError) as error:
                raise ValueError(
                    f"cannot read {name}: {getattr(error, 'strerror', 'it is not UTF-8')}"
                ) from None
        case dict():
            raise ValueError('expected text, { env = "NAME" } or { file = "path" }')
    return value


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("expected an address that starts with http:// or https://")
    return url


def _without_login(url: str) -> str:
    if "@" in urlsplit(url).netloc:
        raise ValueError("expected an address with no login in it; set the username and password separately")
    return url


def _bare_token(token: SecretStr) -> SecretStr:
    bare = re.sub(r"(?i)^bearer\s+", "", token.get_secret_value().strip())
    if not re.fullmatch(r"[!-~]+", bare):
        raise ValueError("expected the token alone, on one line and with no spaces")
    return SecretStr(bare)


def _existing_file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"expected a file, but there is none at {path}")
    return path


def _certificates(path: Path) -> Path:
    try:
        ssl.create_default_context(cafile=path)
    except OSError:
        raise ValueError(f"expected certificates in PEM form, but none can be read from {path}") from None
    return path


def _chat_id(text: str) -> str:
    found = re.fullmatch(r"<?(?:!SUBTEAM\^|@)?([UWS][A-Z0-9_]+)(?:\|[^>]*)?>?", text.upper())
    if not found or (text.islower() and not re.search(r"\d", text)):
        raise ValueError(f"expected a Slack user or user-group id such as U012AB3CD, not {text!r}")
    return found[1]


def _channel(text: str) -> str:
    pasted = re.search(r"(?:/archives/|<#)([CG][A-Z0-9]+)", text)
    if not pasted and re.search(r"[\s,;*]", text):
        raise ValueError(
            f"expected one channel's name, id or link, not {text!r}. For a second one, add a route"
        )
    return pasted[1] if pasted else text


def _zone(name: str) -> str:
    for known in available_timezones():
        if known.lower() == name.lower():
            return known
    raise ValueError(f'expected a time zone such as "Europe/Berlin", not {name!r}')


Duration = Annotated[timedelta, BeforeValidator(_duration)]
Secret = Annotated[SecretStr, Field(min_length=1), BeforeValidator(_secret)]
LocalPath = Annotated[Path, AfterValidator(_relative_to_config)]
WebAddress = Annotated[str, AfterValidator(_web_address)]
ServerAddress = Annotated[WebAddress, AfterValidator(_without_login)]
Token = Annotated[Secret, AfterValidator(_bare_token)]
ExistingFile = Annotated[LocalPath, AfterValidator(_existing_file)]
CaFile = Annotated[ExistingFile, AfterValidator(_certificates)]
LocalPaths = Annotated[tuple[LocalPath, ...], BeforeValidator(_one_or_many)]
Texts = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]
# Tags and owners may have spaces in them. The ids of DAGs, tasks, deployments and causes may not.
Patterns = Annotated[Texts, AfterValidator(partial(_split_at, ","))]
IdPatterns = Annotated[Texts, AfterValidator(partial(_split_at, r",;\s")), AfterValidator(_possible_ids)]
Masks = Annotated[tuple[Annotated[str, AfterValidator(_mask)], ...], BeforeValidator(_one_or_many)]
ChatIds = Annotated[tuple[Annotated[str, AfterValidator(_chat_id)], ...], BeforeValidator(_words)]
ChannelName = Annotated[str, AfterValidator(_channel)]
ZoneName = Annotated[str, AfterValidator(_zone)]
