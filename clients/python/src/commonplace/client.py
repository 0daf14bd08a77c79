"""The two clients. Their methods are the operations of `reads` and `writes`."""

import inspect
from collections.abc import Callable, Coroutine
from functools import update_wrapper
from typing import Any, Concatenate, ParamSpec, TypeVar, get_args

from . import reads, writes
from .connection import resolve_connection
from .steps import Steps
from .transport import AsyncTransport, Transport

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(operation: Callable[P, Steps[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.run(operation(*args, **kwargs))

    _describe(method, operation)
    return method


def _awaitable(
    operation: Callable[P, Steps[T]],
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await self.run(operation(*args, **kwargs))

    _describe(method, operation)
    return method


def _describe(method: Callable[..., object], operation: Callable[..., object]) -> None:
    """Gives the method the name, docstring and signature that `help` should show."""
    update_wrapper(method, operation, assigned=("__name__", "__qualname__", "__doc__"))
    signature = inspect.signature(operation)
    receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    vars(method)["__signature__"] = signature.replace(
        parameters=[receiver, *signature.parameters.values()],
        return_annotation=get_args(signature.return_annotation)[-1],
    )


class Client:
    """A connection to Commonplace, which threads may share.

    Without arguments it uses COMMONPLACE_URL and COMMONPLACE_TOKEN, or else the local server.
    An attempt fails after `timeout` seconds of silence, and a request that meets an outage is
    repeated for up to `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tenant: str | None = None,
        timeout: float = 120,
        retry_seconds: float = 15,
    ) -> None:
        connection = resolve_connection(url, token, tenant)
        self._transport = Transport(connection, timeout, retry_seconds)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self._transport.connection.endpoint)!r})"

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connections."""
        self._transport.http.close()

    def run(self, steps: Steps[T]) -> T:
        """Runs an operation of several requests, such as those of the adapters."""
        return self._transport.run(steps)

    context = _blocking(reads.context)
    search = _blocking(reads.search)
    grep = _blocking(reads.grep)
    get = _blocking(reads.get)
    outline = _blocking(reads.outline)
    read = _blocking(reads.read)
    documents = _blocking(reads.documents)
    history = _blocking(reads.history)
    diff = _blocking(reads.diff)
    remember = _blocking(writes.remember)
    write = _blocking(writes.write)
    edit = _blocking(writes.edit)
    move = _blocking(writes.move)
    delete = _blocking(writes.delete)
    delete_bundle = _blocking(writes.delete_bundle)
    transact = _blocking(writes.transact)
    revert = _blocking(writes.revert)
    restore = _blocking(writes.restore)


class AsyncClient:
    """`Client` with methods to await. Use it on one event loop."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        tenant: str | None = None,
        timeout: float = 120,
        retry_seconds: float = 15,
    ) -> None:
        connection = resolve_connection(url, token, tenant)
        self._transport = AsyncTransport(connection, timeout, retry_seconds)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self._transport.connection.endpoint)!r})"

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Closes the connections."""
        await self._transport.http.aclose()

    async def run(self, steps: Steps[T]) -> T:
        """Runs an operation of several requests, such as those of the adapters."""
        return await self._transport.run(steps)

    context = _awaitable(reads.context)
    search = _awaitable(reads.search)
    grep = _awaitable(reads.grep)
    get = _awaitable(reads.get)
    outline = _awaitable(reads.outline)
    read = _awaitable(reads.read)
    documents = _awaitable(reads.documents)
    history = _awaitable(reads.history)
    diff = _awaitable(reads.diff)
    remember = _awaitable(writes.remember)
    write = _awaitable(writes.write)
    edit = _awaitable(writes.edit)
    move = _awaitable(writes.move)
    delete = _awaitable(writes.delete)
    delete_bundle = _awaitable(writes.delete_bundle)
    transact = _awaitable(writes.transact)
    revert = _awaitable(writes.revert)
    restore = _awaitable(writes.restore)
