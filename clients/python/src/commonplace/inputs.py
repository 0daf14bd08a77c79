"""The structured arguments of requests. They are plain dicts with the keys of the HTTP API."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, TypedDict

Mode = Literal["words", "hybrid"]


class Filter(TypedDict, total=False):
    """Narrows a search, a context or a grep. A time may be a span back from now, such as `7d`."""

    kind: str
    tags: Sequence[str]
    status: str
    path: str
    fields: Mapping[str, str | float | bool]
    since: str | datetime
    until: str | datetime
    author: str


class Edit(TypedDict, total=False):
    """One of `{old, new}`, `{section, content}` and `{append, section?}`."""

    old: str
    new: str
    section: str
    content: str
    append: str


class Address(TypedDict):
    """Where a document is."""

    bundle: str
    path: str


class _RequiredOfChange(Address):
    operation: Literal["write", "edit", "move", "delete"]


class Change(_RequiredOfChange, total=False):
    """A transaction's change to one document."""

    replaces: str | None
    content: str
    edits: Sequence[Edit]
    create: bool | None
    to: Address
