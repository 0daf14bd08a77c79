"""What the server answers. Each field is the JSON key of that name, in snake case."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Version:
    """A document's place and hash. The hash is None where the document does not exist."""

    bundle: str
    path: str
    hash: str | None = None


@dataclass(frozen=True)
class Source:
    """A document's exact text, with the hash that a later write gives as `replaces`."""

    content: str
    hash: str


@dataclass(frozen=True)
class Document:
    """An entry in the list of documents. A navigation file has no id."""

    bundle: str
    path: str
    bytes: int
    hash: str
    id: str | None = None
    updated: datetime | None = None
    author: str | None = None


@dataclass(frozen=True)
class Retrieval:
    """How an answer was found, and whether nothing matched well (`weak`)."""

    mode: str
    weak: bool
    degraded: bool
    pending_passages: int


@dataclass(frozen=True)
class Hit:
    """A document that a search found."""

    id: str
    bundle: str
    path: str
    title: str
    score: float
    linked: bool
    links: list[str]
    pos: int | None = None
    kind: str | None = None
    status: str | None = None
    grain: str | None = None
    summary: str | None = None
    superseded_by: list[str] = field(default_factory=list)
    updated: datetime | None = None
    author: str | None = None


@dataclass(frozen=True)
class Hits:
    """The answer of a search. A listing has a `total`."""

    hits: list[Hit]
    retrieval: Retrieval
    revision: str | None = None
    total: int | None = None


@dataclass(frozen=True)
class Passage:
    """A part of a document. `start` and `end` are offsets in a body of `total` characters."""

    id: str
    section: str
    text: str
    start: int
    end: int
    total: int
    status: str | None = None
    superseded_by: list[str] = field(default_factory=list)
    updated: datetime | None = None
    author: str | None = None


@dataclass(frozen=True)
class Context:
    """The passages that answer a question, best first."""

    passages: list[Passage]
    retrieval: Retrieval
    snapshot: str
    revision: str | None = None


@dataclass(frozen=True)
class Match:
    """A line that grep found. `cut` says that `text` is only a part of the line."""

    id: str
    bundle: str
    path: str
    line: int
    text: str
    cut: bool = False
    status: str | None = None
    superseded_by: list[str] = field(default_factory=list)
    updated: datetime | None = None
    author: str | None = None


@dataclass(frozen=True)
class Matches:
    """A page of matches. Pass `next` as `after` for the following page."""

    matches: list[Match]
    next: str | None = None


@dataclass(frozen=True)
class Slice:
    """A part of a body or section, which has `total` characters."""

    text: str
    start: int
    end: int
    total: int
    matches: list[int] = field(default_factory=list)
    match_count: int | None = None
    superseded_by: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    """A heading, and the range of the body that it governs."""

    name: str
    heading: str
    level: int
    start: int
    end: int


@dataclass(frozen=True)
class Outline:
    """A document's sections and links."""

    bundle: str
    path: str
    hash: str
    title: str
    tags: list[str]
    sections: list[Section]
    links: list[str]
    backlinks: list[str]


@dataclass(frozen=True)
class Remembered:
    """Where a fact is kept. `created` is false if it was known already."""

    id: str
    bundle: str
    path: str
    hash: str
    revision: str
    created: bool
    superseded: list[str] = field(default_factory=list)
    related: list[Passage] = field(default_factory=list)


@dataclass(frozen=True)
class Diagnostic:
    """Trouble in a document, which never blocks a commit."""

    level: str
    bundle: str
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class Receipt:
    """The outcome of a write. `documents` has the new hashes, but a restore lists none."""

    revision: str
    snapshot: str
    concepts: int
    bundles: list[str]
    diagnostics: list[Diagnostic]
    diagnostic_count: int
    documents: list[Version] = field(default_factory=list)
    more_bundles: int = 0


@dataclass(frozen=True)
class DocumentChange:
    """What a revision did to a document. A hash is None where the document does not exist."""

    bundle: str
    path: str
    before: str | None = None
    hash: str | None = None
    moved_from: str | None = None


@dataclass(frozen=True)
class Revision:
    """An entry of the history, with up to 20 of its `change_count` changes."""

    revision: str
    snapshot: str
    created: datetime
    author: str
    concepts: int
    bundles: list[str]
    changes: list[DocumentChange]
    change_count: int
    parent: str | None = None
    message: str | None = None
    more_bundles: int = 0


@dataclass(frozen=True)
class History:
    """A page of revisions, newest first. Pass `next` as `before` for the following page."""

    revisions: list[Revision]
    next: str | None = None


@dataclass(frozen=True)
class Difference:
    """How a document differs between two revisions: two hashes and a unified diff."""

    bundle: str
    path: str
    redacted: bool
    before: str | None = None
    after: str | None = None
    patch: str | None = None


@dataclass(frozen=True)
class Diff:
    """A page of differences. Pass `next` as `after` for the following page."""

    changes: list[Difference]
    next: str | None = None
