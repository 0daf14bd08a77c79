"""Maps the model's paths to document paths and back, one to one.

A file is named by its path below `/memories`, and the root by the empty string. A document needs
a Markdown extension, so `todo.txt` is stored as `todo.txt~.md`, and a file with that very name
as `todo.txt~.md~.md`. Markdown files keep their names.
"""

import re
import unicodedata

from anthropic.lib.tools import ToolError

ROOT = "/memories"
SUFFIX = "~.md"
MARKDOWN = re.compile(r"\.(md|markdown|mdx|mdc|mdown|mkd|qmd|rmd)\Z", re.ASCII | re.IGNORECASE)
FORBIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\\]")


def parse(path: str) -> str:
    """The name that a path of the model's stands for."""
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        raise ToolError(f"Path must start with {ROOT}, got: {path}")
    segments = [it for it in path.removeprefix(ROOT).split("/") if it not in ("", ".")]
    if ".." in segments or FORBIDDEN.search(path):
        raise ToolError(f"Path must not hold `..`, a backslash or a control character: {path!r}")
    return normalize("/".join(segments))


def normalize(name: str) -> str:
    """The server takes names that differ only in Unicode normal form for the same."""
    return unicodedata.normalize("NFC", name)


def to_document(name: str) -> str:
    """The path of the document that holds this file."""
    return name if _keeps_its_name(name) else name + SUFFIX


def from_document(path: str) -> str:
    """The name of the file that this document holds."""
    return normalize(path if _keeps_its_name(path) else path.removesuffix(SUFFIX))


def is_within(name: str, directory: str) -> bool:
    """Whether the file is anywhere below the directory."""
    return directory == "" or name.startswith(f"{directory}/")


def _keeps_its_name(path: str) -> bool:
    # Judging by the stem gives a file and its document the same answer.
    stem = path.rpartition("/")[2]
    while stem.endswith(SUFFIX):
        stem = stem.removesuffix(SUFFIX)
    return stem in ("", ".", "..") or MARKDOWN.search(stem) is not None
