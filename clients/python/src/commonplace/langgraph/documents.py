"""How an item is kept as a Markdown document.

The body lists the value's fields, for people and for search. Below them, the exact item is JSON
in a `%%` comment, which the server does not search. Only that JSON is read back.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Literal

from langgraph.store.base import Item, get_text_at_path

# Listings ask for this kind, so they pass over any other documents in the bundle.
KIND = "langgraph"
MARK = "\n%%\n"
PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# Inside a JSON string these would end the comment, or be links that a move could rewrite.
MARKUP = re.compile(r"%(?=%)|\[(?=\[)|\](?=\()")


def folder_of(namespace: tuple[str, ...]) -> str:
    """The path prefix of a namespace. Its last slash keeps `user` from matching `users`."""
    return "".join(f"{_segment(label)}/" for label in namespace)


def path_of(namespace: tuple[str, ...], key: str) -> str:
    """The path of an item's document."""
    return f"{folder_of(namespace)}{_segment(key)}.md"


def render(item: Item, index: Literal[False] | list[str] | None) -> str:
    """The document of an item. `index` names the fields that search sees; all by default."""
    _ensure_string_keys(item.value)
    record = json.dumps(item.dict(), ensure_ascii=False, allow_nan=False, indent=2)
    record = MARKUP.sub(lambda match: f"\\u{ord(match[0]):04x}", record)
    # UTF-8 has no lone surrogates, and this writes them as JSON's own escapes.
    record = record.encode(errors="backslashreplace").decode()

    if index is None:
        fields = list(_leaves("", item.value))
    else:
        fields = [(it, text) for it in index or [] for text in get_text_at_path(item.value, it)]
    # Indenting keeps a value's headings, code fences and comments inside its list item.
    entries = [f"- {name}: {text}".replace("\n", "\n  ") for name, text in fields]
    readable = "\n".join([f"# {' '.join(item.key.split())}", "", *entries])
    return f"---\ntype: {KIND}\n---\n{UNPRINTABLE.sub(' ', readable)}\n{MARK}{record}{MARK}"


def parse(path: str, body: str) -> Item | None:
    """The item that a body holds. A damaged one, or a copy under another path, holds none."""
    try:
        item = Item(**json.loads(body.replace("\r\n", "\n").rsplit("\n%%", 2)[1]))
        return item if path_of(item.namespace, item.key) == path else None
    except (IndexError, TypeError, ValueError):
        return None


def _segment(name: str) -> str:
    """A name that is safe in a path stays as it is. Any other is told apart by its hash."""
    if PLAIN_NAME.fullmatch(name):
        return name
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()
    return f"{'-'.join(PLAIN_NAME.findall(name))[:31]}~{digest[:32]}"


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _leaves(name, inner)
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _ensure_string_keys(value: object) -> None:
    """JSON would turn other keys into strings, and could merge two of them."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if not isinstance(key, str):
                raise TypeError(f"a value's keys must be strings, but one is {key!r}")
            _ensure_string_keys(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            _ensure_string_keys(inner)
