"""Why a call failed."""

from dataclasses import dataclass, field

from .answers import Version


class CommonplaceError(Exception):
    """The base of every error that a client raises."""


class UnsendableError(CommonplaceError, ValueError):
    """A setting or an argument cannot be put in a request, so nothing was sent."""


class UnreachableError(CommonplaceError):
    """No connection could be made."""


class ConnectionLostError(CommonplaceError):
    """The connection broke or timed out. A write raises `InDoubtError` instead."""


class UnreadableError(CommonplaceError):
    """The server answered with success, but not as Commonplace does."""


@dataclass(eq=False)
class RefusedError(CommonplaceError):
    """The server said no. `code` is None if something else answered, such as a proxy."""

    status: int
    message: str
    conflicts: list[Version] = field(default_factory=list)
    code: str | None = None
    field: str | None = None
    retry_after: float | None = None

    def __str__(self) -> str:
        return f"{self.message or 'the server refused'} ({self.code or self.status})"


class NotFoundError(RefusedError):
    """There is no such document or bundle."""


class ConflictError(RefusedError):
    """A precondition failed and nothing was written. `conflicts` has the current hashes."""


@dataclass(eq=False)
class InDoubtError(CommonplaceError):
    """A write may have landed. Repeat it with this key within 24 hours, and it lands once."""

    idempotency_key: str
    last: CommonplaceError

    def __str__(self) -> str:
        return (
            "the write may or may not have landed: repeat it with "
            f"idempotency_key={self.idempotency_key!r}. Its last attempt: {self.last}"
        )
