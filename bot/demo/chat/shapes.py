"""Small JSON validators that can be combined. Each yields its errors, prefixed with their path."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from bot.demo.chat.workspace import Json

Check = Callable[[Any, str], Iterator[str]]


def length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def objects(value: Any) -> Iterator[Json]:
    """Every object inside a JSON value, in reading order."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from objects(item)


def that(holds: Callable[[Any], object], complaint: str) -> Check:
    return lambda value, at: iter(() if holds(value) else [f"{at}: {complaint}"])


def all_of(*checks: Check) -> Check:
    """Stops at the first check that fails, so later checks may rely on earlier ones."""
    return lambda value, at: iter(next(filter(None, (list(check(value, at)) for check in checks)), []))


def string(most: int, least: int = 1) -> Check:
    fits = that(lambda value: least <= length(value) <= most, f"must be {least} to {most} characters")
    return all_of(that(lambda value: isinstance(value, str), "must be a string"), fits)


def among(*allowed: str) -> Check:
    return that(lambda value: value in allowed, f"must be one of {', '.join(allowed)}")


def list_of(item: Check, most: int, least: int = 1) -> Check:
    def each(values: list[Any], at: str) -> Iterator[str]:
        for index, value in enumerate(values):
            yield from item(value, f"{at}/{index}")

    sized = that(
        lambda v: isinstance(v, list) and least <= len(v) <= most, f"must be {least} to {most} items"
    )
    return all_of(sized, each)


def record(required: dict[str, Check], **optional: Check) -> Check:
    known = required | optional

    def fields(value: Json, at: str) -> Iterator[str]:
        yield from (f"{at}: missing required field {name}" for name in required if name not in value)
        for name, item in value.items():
            if name in known:
                yield from known[name](item, f"{at}/{name}")
            elif name != "type":
                yield f"{at}: invalid additional property {name}"

    return all_of(_IS_OBJECT, fields)


def typed(**shapes: Check) -> Check:
    known = that(lambda value: value.get("type") in list(shapes), f"type must be one of {', '.join(shapes)}")
    return all_of(_IS_OBJECT, known, lambda value, at: shapes[value["type"]](value, at))


def unique(key: str) -> Check:
    def check(values: list[Json], at: str) -> Iterator[str]:
        counts = Counter(value[key] for value in values if key in value)
        return (f"{at}: {key} {name!r} already exists" for name, count in counts.items() if count > 1)

    return check


_IS_OBJECT = that(lambda value: isinstance(value, dict), "must be an object")
