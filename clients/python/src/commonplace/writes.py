"""The operations that commit. Each makes one revision, or none.

`replaces` is the hash that the document must have. `idempotency_key` repeats a write that
raised `InDoubtError`; without it, each call makes a key of its own.
"""

from collections.abc import Mapping, Sequence

from .answers import Receipt, Remembered
from .decoding import decode
from .inputs import Change, Edit
from .reads import id_list
from .steps import Request, Steps, key_or_new

# The server takes no more changes than this in one transaction.
MAX_CHANGES = 1000


def remember(
    text: str,
    *,
    topic: str | None = None,
    supersedes: str | Sequence[str] | None = None,
    bundle: str | None = None,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Remembered]:
    """Keeps a fact. `supersedes` names the ids of the facts that it replaces."""
    ids = None if supersedes is None else id_list(supersedes)
    body = {"text": text, "topic": topic, "supersedes": ids, "bundle": bundle, "message": message}
    return decode(Remembered, (yield _post("remember", body, idempotency_key)))


def transact(
    changes: Sequence[Change],
    *,
    expected_revision: str | None = None,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Commits up to 1,000 changes together, or none of them."""
    body = {"changes": list(changes), "expectedRevision": expected_revision, "message": message}
    return decode(Receipt, (yield _post("transact", body, idempotency_key)))


def write(
    bundle: str,
    path: str,
    content: str,
    *,
    replaces: str | None = None,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Creates a document or, with `replaces`, replaces one."""
    change = Change(operation="write", bundle=bundle, path=path, content=content, replaces=replaces)
    return transact([change], message=message, idempotency_key=idempotency_key)


def edit(
    bundle: str,
    path: str,
    *edits: Edit,
    create: bool = False,
    replaces: str | None = None,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Changes parts of a document, in order. `create` starts it if it does not exist."""
    change = Change(operation="edit", bundle=bundle, path=path, edits=edits, replaces=replaces)
    if create:
        change["create"] = True
    return transact([change], message=message, idempotency_key=idempotency_key)


def move(
    bundle: str,
    path: str,
    to_path: str,
    *,
    replaces: str,
    to_bundle: str | None = None,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Moves a document, and rewrites the links to it and from it."""
    change = Change(operation="move", bundle=bundle, path=path, replaces=replaces)
    change["to"] = {"bundle": bundle if to_bundle is None else to_bundle, "path": to_path}
    return transact([change], message=message, idempotency_key=idempotency_key)


def delete(
    bundle: str,
    path: str,
    *,
    replaces: str,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Deletes a document. History keeps its text."""
    change = Change(operation="delete", bundle=bundle, path=path, replaces=replaces)
    return transact([change], message=message, idempotency_key=idempotency_key)


def delete_bundle(bundle: str, *, idempotency_key: str | None = None) -> Steps[None]:
    """Deletes all documents of a bundle. Raises `NotFoundError` if it has none."""
    yield Request("DELETE", ["bundles", bundle], idempotency_key=key_or_new(idempotency_key))


def revert(
    revision: str,
    *,
    bundle: str | None = None,
    path: str | None = None,
    expected_revision: str | None = None,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Undoes one revision and keeps later ones. Raises `ConflictError` where they overlap."""
    scope = {"revision": revision, "bundle": bundle, "path": path}
    body = {**scope, "expectedRevision": expected_revision, "message": message}
    return decode(Receipt, (yield _post("revert", body, idempotency_key)))


def restore(
    revision: str,
    *,
    expected_revision: str,
    message: str | None = None,
    idempotency_key: str | None = None,
) -> Steps[Receipt]:
    """Publishes the whole tenant as it was at `revision`, if the head is `expected_revision`."""
    body = {"revision": revision, "expectedRevision": expected_revision, "message": message}
    return decode(Receipt, (yield _post("restore", body, idempotency_key)))


def _post(route: str, body: Mapping[str, object], idempotency_key: str | None) -> Request:
    return Request("POST", [route], body, idempotency_key=key_or_new(idempotency_key))
