"""Operations without I/O, so that the sync and the async client share all their logic.

An operation is a generator. It yields a `Request` and is sent the successful response, or is
thrown the error. It may also yield a `Pause`.
"""

import json
import random
import re
import uuid
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeAlias, TypeVar
from urllib.parse import quote

import httpx

from .connection import Connection
from .errors import ConflictError, UnsendableError

T = TypeVar("T")

MAX_CONFLICTS = 50


@dataclass(frozen=True)
class Request:
    """A call of a route under `/v1/`. Exactly the writes have an idempotency key."""

    method: str
    route: Sequence[str]
    body: Mapping[str, object] | None = None
    query: Mapping[str, object] = field(default_factory=dict)
    idempotency_key: str | None = None

    def build(self, http: httpx.Client | httpx.AsyncClient, to: Connection) -> httpx.Request:
        """Encodes the request, leaving out the arguments that are None."""
        segments = self.route if to.tenant is None else [to.tenant, *self.route]
        headers, content = {}, None
        if self.idempotency_key is not None:
            headers["idempotency-key"] = self.idempotency_key
        try:
            if self.body is not None:
                body = {key: value for key, value in self.body.items() if value is not None}
                text = json.dumps(body, ensure_ascii=False, allow_nan=False, default=_plain)
                headers["content-type"], content = "application/json", text.encode()
            query = {
                key: str(_plain(value) if isinstance(value, datetime) else value)
                for key, value in self.query.items()
                if value is not None
            }
            url = "/".join([to.endpoint.base, "v1", *map(_escape, segments)])
            return http.build_request(
                self.method, url, params=query, headers=headers, content=content
            )
        except (TypeError, ValueError, httpx.InvalidURL) as error:
            raise UnsendableError(f"the request cannot be sent: {error}") from error


@dataclass(frozen=True)
class Pause:
    """A wait before the next step."""

    seconds: float


Steps: TypeAlias = Generator[Request | Pause, Any, T]


def key_or_new(idempotency_key: str | None) -> str:
    """The key for all attempts at one write."""
    if idempotency_key is None:
        return str(uuid.uuid4())
    if not re.fullmatch("[!-~]{1,128}", idempotency_key):
        raise UnsendableError("an idempotency key is 1 to 128 visible ASCII characters")
    return idempotency_key


def retry_conflicts(read_and_write: Callable[[], Steps[T]]) -> Steps[T]:
    """Starts a compare-and-swap over when another writer got there first."""
    for conflicts in range(MAX_CONFLICTS):
        try:
            return (yield from read_and_write())
        except ConflictError:
            # Writers that collided would collide again if they all waited equally long.
            yield Pause(random.uniform(0, min(0.5, 0.01 * 2**conflicts)))
    return (yield from read_and_write())


def _escape(segment: str) -> str:
    # A URL drops these segments, so the request would reach something else.
    if segment in ("", ".", ".."):
        raise ValueError(f"{segment!r} cannot be part of a path")
    return quote(segment, safe="")


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {type(value).__name__} is not JSON")
