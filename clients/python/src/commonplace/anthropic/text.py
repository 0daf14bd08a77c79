"""Edits files and shows them, in the wording that the model expects of the memory tool."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from anthropic.lib.tools import ToolError

from .paths import ROOT

LISTING_DEPTH = 2
SNIPPET_MARGIN = 2
MAX_LINES_NAMED = 100


def show_file(path: str, content: str, view_range: Sequence[int] | None) -> str:
    """The file with line numbers. The range counts from 1, and an end of -1 is the last line."""
    first, last = view_range or (1, -1)
    shown = _numbered(content, first, None if last == -1 else last)
    return f"Here's the content of {path} with line numbers:\n{shown}"


def show_directory(path: str, directory: str, file_sizes: Mapping[str, int]) -> str:
    """The entries of the first two levels. A directory has the size of all that it holds."""
    prefix = f"{directory}/" if directory else ""
    sizes: Counter[str] = Counter()
    for name, size in file_sizes.items():
        segments = name.removeprefix(prefix).split("/")
        for depth, segment in enumerate(segments[:LISTING_DEPTH], start=1):
            if segment.startswith("."):
                break
            sizes["/".join(segments[:depth]) + ("/" if depth < len(segments) else "")] += size
    rows = [f"{_size(sum(file_sizes.values()))}\t{path}"]
    rows += [f"{_size(sizes[entry])}\t{ROOT}/{prefix}{entry}" for entry in sorted(sizes)]
    return (
        f"Here're the files and directories up to {LISTING_DEPTH} levels deep in {path}, "
        "excluding hidden items:\n" + "\n".join(rows)
    )


def replace_once(path: str, content: str, old: str, new: str) -> tuple[str, str]:
    """The new content, and the result that shows the lines around the change."""
    start = content.find(old)
    if start < 0:
        raise ToolError(
            f"No replacement was performed, old_str `{old}` did not appear verbatim in {path}."
        )
    lines: list[int] = []
    position = start
    while position >= 0 and len(lines) < MAX_LINES_NAMED:
        lines.append(content.count("\n", 0, position) + 1)
        position = content.find(old, position + 1)
    if len(lines) > 1:
        raise ToolError(
            f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: "
            f"{', '.join(map(str, lines))}. Please ensure it is unique"
        )
    changed = content[:start] + new + content[start + len(old) :]
    return changed, (
        "The memory file has been edited. "
        "Here is the snippet showing the change (with line numbers):\n"
        + _numbered(changed, lines[0] - SNIPPET_MARGIN, lines[0] + SNIPPET_MARGIN)
    )


def insert_lines(content: str, after_line: int, text: str) -> str:
    """The content with the text as whole lines after this line, or at the top for 0."""
    lines = re.findall(r"[^\n]*\n|[^\n]+", content)
    if not 0 <= after_line <= len(lines):
        raise ToolError(
            f"Invalid `insert_line` parameter: {after_line}. "
            f"It should be within the range [0, {len(lines)}]."
        )
    lines.insert(after_line, text)
    return "".join(line if line.endswith("\n") else f"{line}\n" for line in lines)


def _numbered(content: str, first: int, last: int | None) -> str:
    numbered = list(enumerate(content.split("\n"), start=1))[max(first, 1) - 1 : last]
    return "\n".join(f"{number:6}\t{line}" for number, line in numbered)


def _size(size: int) -> str:
    for unit, scale in (("G", 2**30), ("M", 2**20), ("K", 2**10)):
        if size >= scale:
            return f"{size / scale:.{1 if size % scale else 0}f}{unit}"
    return f"{size}B"
