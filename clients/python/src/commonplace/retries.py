"""Decides whether a failed request is repeated, and what its failure says of a write."""

import random
import time

import httpx

from .connection import Endpoint
from .decoding import decode_refusal
from .errors import (
    CommonplaceError,
    ConnectionLostError,
    InDoubtError,
    RefusedError,
    UnreachableError,
)

FIRST_PAUSE_SECONDS = 0.1
NOTHING_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


class Retries:
    """The failed attempts at one request. A write has an `idempotency_key`."""

    def __init__(self, endpoint: Endpoint, idempotency_key: str | None, seconds: float) -> None:
        self._endpoint = endpoint
        self._idempotency_key = idempotency_key
        self._seconds = seconds
        self._deadline: float | None = None
        self._pause = FIRST_PAUSE_SECONDS
        self._in_doubt = False

    def pause_after(self, outcome: httpx.Response | httpx.RequestError) -> float:
        """The seconds to wait before the next attempt. Raises if there is to be none."""
        failure = self._failure(outcome)
        self._in_doubt |= _may_have_landed(failure)
        # A server that was never there is not worth waiting for.
        never_reached = self._deadline is None and isinstance(failure, UnreachableError)
        if self._deadline is None:
            self._deadline = time.monotonic() + self._seconds

        wait = self._pause * random.uniform(0.75, 1)
        if isinstance(failure, RefusedError):
            wait = max(wait, failure.retry_after or 0)
        self._pause *= 2
        in_time = time.monotonic() + wait <= self._deadline
        if _is_transient(failure) and in_time and not never_reached:
            return wait

        if self._idempotency_key and self._in_doubt and not _proves_unwritten(failure):
            raise InDoubtError(self._idempotency_key, failure) from failure
        raise failure

    def _failure(self, outcome: httpx.Response | httpx.RequestError) -> CommonplaceError:
        if isinstance(outcome, httpx.Response):
            return decode_refusal(outcome)
        cause = str(outcome) or type(outcome).__name__
        if isinstance(outcome, NOTHING_SENT):
            return UnreachableError(f"cannot reach {self._endpoint}: {cause}")
        return ConnectionLostError(f"the connection to {self._endpoint} was lost: {cause}")


def _is_transient(failure: CommonplaceError) -> bool:
    return not isinstance(failure, RefusedError) or failure.status in (429, 502, 503, 504)


def _may_have_landed(failure: CommonplaceError) -> bool:
    if isinstance(failure, RefusedError):
        # With these codes the gateway itself says that it wrote nothing.
        return failure.status >= 500 and failure.code not in ("UNAVAILABLE", "OVERLOADED")
    return isinstance(failure, ConnectionLostError)


def _proves_unwritten(failure: CommonplaceError) -> bool:
    """The server judges a write's content only if it has no answer stored for its key."""
    return isinstance(failure, RefusedError) and failure.code in ("INVALID", "CONFLICT")
