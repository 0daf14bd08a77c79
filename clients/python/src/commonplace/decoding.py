"""Turns responses into answers and errors. Keys that a later server adds are ignored."""

import re
from dataclasses import is_dataclass
from datetime import datetime
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import httpx

from .answers import Version
from .errors import ConflictError, NotFoundError, RefusedError, UnreadableError

T = TypeVar("T")

# This is enough for the gist of a proxy's error page.
MAX_MESSAGE_CHARACTERS = 2000
REFUSALS: dict[str | None, type[RefusedError]] = {
    "NOT_FOUND": NotFoundError,
    "CONFLICT": ConflictError,
}


def decode(kind: type[T], response: httpx.Response, **from_headers: object) -> T:
    """Reads the body as a `kind`, whose further fields are in `from_headers`."""
    try:
        body = response.json()
        return cast(T, _convert(kind, body | from_headers if from_headers else body))
    except (TypeError, ValueError) as error:
        raise UnreadableError(f"the answer is not one that Commonplace gives: {error}") from error


def decode_refusal(response: httpx.Response) -> RefusedError:
    """Reads an answer other than success, whether the gateway or a proxy gave it."""
    status, wait = response.status_code, response.headers.get("retry-after", "")
    retry_after = float(wait) if wait.isdecimal() else None
    try:
        body = response.json()
        code = body.get("code")
        return REFUSALS.get(code, RefusedError)(
            status,
            _convert(str, body.get("message", body.get("error"))),
            conflicts=_convert(list[Version], body.get("conflicts", [])),
            code=code,
            field=body.get("field"),
            retry_after=retry_after,
        )
    except (AttributeError, TypeError, ValueError):
        message = response.text[:MAX_MESSAGE_CHARACTERS].strip()
        return RefusedError(status, message, retry_after=retry_after)


def _convert(kind: object, value: object) -> Any:  # noqa: ANN401
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else _convert(arguments[0], value)
    if origin is list and isinstance(value, list):
        return [_convert(arguments[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: _convert(arguments[1], item) for key, item in value.items()}
    if kind is datetime and isinstance(value, str):
        return _parse_time(value)
    if kind is float and isinstance(value, int):
        return float(value)
    if origin is None and isinstance(kind, type):
        if isinstance(value, kind):
            return value
        if is_dataclass(kind) and isinstance(value, dict):
            given = [it for it in _fields(kind) if value.get(it[0]) is not None]
            return kind(**{name: _convert(hint, value[key]) for key, name, hint in given})
    raise TypeError(f"expected {kind}, got {type(value).__name__}")


@cache
def _fields(kind: type) -> list[tuple[str, str, object]]:
    """The JSON key, the name and the type of each field of a dataclass."""
    return [
        (re.sub(r"_(.)", lambda match: match[1].upper(), name), name, hint)
        for name, hint in get_type_hints(kind).items()
    ]


def _parse_time(text: str) -> datetime:
    # Python 3.10 reads no `Z`, and only fractions of three or six digits.
    text = re.sub(r"\.\d+", lambda match: match[0].ljust(7, "0")[:7], text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))
