"""Runs operations over HTTP, blocking or not. All of the package's network I/O is here."""

import ssl
import time
from typing import Any, TypeVar, cast

import anyio
import httpx

from .connection import Connection
from .errors import CommonplaceError
from .retries import Retries
from .steps import Pause, Request, Steps

T = TypeVar("T")

CONNECT_SECONDS = 10


class Transport:
    """Runs operations in the calling thread."""

    def __init__(self, connection: Connection, timeout: float, retry_seconds: float) -> None:
        self.connection = connection
        self._retry_seconds = retry_seconds
        self.http = httpx.Client(**_settings(connection, timeout, httpx.HTTPTransport))

    def run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    response = self._perform(step)
                except CommonplaceError as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(response)
        except StopIteration as end:
            return cast(T, end.value)

    def _perform(self, step: Request | Pause) -> httpx.Response | None:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        request = step.build(self.http, self.connection)
        retries = Retries(self.connection.endpoint, step.idempotency_key, self._retry_seconds)
        while True:
            try:
                response = self.http.send(request)
            except httpx.RequestError as error:
                time.sleep(retries.pause_after(error))
                continue
            if response.is_success:
                return response
            time.sleep(retries.pause_after(response))


class AsyncTransport:
    """Runs operations on an event loop."""

    def __init__(self, connection: Connection, timeout: float, retry_seconds: float) -> None:
        self.connection = connection
        self._retry_seconds = retry_seconds
        self.http = httpx.AsyncClient(**_settings(connection, timeout, httpx.AsyncHTTPTransport))

    async def run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                try:
                    response = await self._perform(step)
                except CommonplaceError as error:
                    step = steps.throw(error)
                else:
                    step = steps.send(response)
        except StopIteration as end:
            return cast(T, end.value)

    async def _perform(self, step: Request | Pause) -> httpx.Response | None:
        if isinstance(step, Pause):
            await anyio.sleep(step.seconds)
            return None
        request = step.build(self.http, self.connection)
        retries = Retries(self.connection.endpoint, step.idempotency_key, self._retry_seconds)
        while True:
            try:
                response = await self.http.send(request)
            except httpx.RequestError as error:
                await anyio.sleep(retries.pause_after(error))
                continue
            if response.is_success:
                return response
            await anyio.sleep(retries.pause_after(response))


def _settings(
    connection: Connection,
    timeout: float,
    socket_transport: type[httpx.HTTPTransport | httpx.AsyncHTTPTransport],
) -> dict[str, Any]:
    endpoint = connection.endpoint
    # Refusals carry their code only if JSON is preferred.
    headers = {"accept": "application/json, */*;q=0.1", "user-agent": "commonplace-python"}
    if connection.token is not None:
        headers["authorization"] = f"Bearer {connection.token}"
    # Loading the system's certificates is slow, so plain HTTP gets a context that trusts none.
    is_https = endpoint.base.startswith("https:")
    tls = ssl.create_default_context() if is_https else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    socket = endpoint.socket
    return {
        "headers": headers,
        "timeout": httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
        "verify": tls,
        "transport": None if socket is None else socket_transport(uds=socket, verify=tls),
        # Neither a redirect nor, for this machine, a proxy may take the token elsewhere.
        "follow_redirects": False,
        "trust_env": not endpoint.is_loopback(),
    }
