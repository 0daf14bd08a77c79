"""The memory tool's commands, as operations on one bundle.

A directory exists while it holds a file. Every change names the hash that it read, and the command
starts over if another writer came between, so that no edit is lost.
"""

from contextlib import suppress

from anthropic.lib.tools import ToolError
from anthropic.types.beta import BetaMemoryTool20250818Command as Command
from pydantic import ValidationError

from .. import reads, writes
from ..answers import Document, Source
from ..errors import ConflictError, NotFoundError, RefusedError, UnsendableError
from ..inputs import Change
from ..steps import Steps, retry_conflicts
from . import paths, text

# A rename deletes and writes each file, all in one transaction.
MAX_RENAMED_FILES = writes.MAX_CHANGES // 2


def execute(bundle: str, command: Command) -> Steps[str]:
    """Gives the result for the model. What the model can correct raises `ToolError`."""
    try:
        # The SDK builds a command from the model's input without checking it.
        checked = type(command).model_validate(vars(command))
    except ValidationError as error:
        faults = "; ".join(f"`{it['loc'][0]}`: {it['msg']}" for it in error.errors())
        raise ToolError(f"Invalid parameters. {faults}") from error
    try:
        return (yield from retry_conflicts(lambda: _dispatch(bundle, checked)))
    except UnsendableError as error:
        raise ToolError(str(error)) from error
    except RefusedError as error:
        if error.code in ("INVALID", "TOO_LARGE"):
            raise ToolError(error.message) from error
        raise


def clear(bundle: str) -> Steps[str]:
    """Deletes every file, as one revision."""
    with suppress(NotFoundError):
        yield from writes.delete_bundle(bundle)
    return "All memory cleared"


def _dispatch(bundle: str, command: Command) -> Steps[str]:
    match command.command:
        case "view":
            return _view(bundle, command.path, command.view_range)
        case "create":
            return _create(bundle, command.path, command.file_text)
        case "str_replace":
            return _replace(bundle, command.path, command.old_str, command.new_str)
        case "insert":
            return _insert(bundle, command.path, command.insert_line, command.insert_text)
        case "delete":
            return _delete(bundle, command.path)
        case "rename":
            return _rename(bundle, command.old_path, command.new_path)


def _view(bundle: str, path: str, view_range: list[int] | None) -> Steps[str]:
    name = paths.parse(path)
    if view_range and len(view_range) != 2:
        raise ToolError("Invalid `view_range` parameter: it should be [first_line, last_line].")
    if source := (yield from _read(bundle, name)):
        return text.show_file(path, source.content, view_range)
    files = yield from _list_files(bundle)
    sizes = {it: file.bytes for it, file in files.items() if paths.is_within(it, name)}
    if name and not sizes:
        raise _missing(path)
    return text.show_directory(path, name, sizes)


def _create(bundle: str, path: str, content: str) -> Steps[str]:
    name = paths.parse(path)
    _ensure_vacant(name, (yield from _list_files(bundle)))
    yield from writes.write(bundle, paths.to_document(name), content, message=f"Create {path}")
    return f"File created successfully at: {path}"


def _replace(bundle: str, path: str, old: str, new: str) -> Steps[str]:
    source = yield from _read_existing(bundle, path)
    content, result = text.replace_once(path, source.content, old, new)
    yield from _overwrite(bundle, path, source, content)
    return result


def _insert(bundle: str, path: str, after_line: int, inserted: str) -> Steps[str]:
    source = yield from _read_existing(bundle, path)
    content = text.insert_lines(source.content, after_line, inserted)
    yield from _overwrite(bundle, path, source, content)
    return f"The file {path} has been edited."


def _delete(bundle: str, path: str) -> Steps[str]:
    chosen = _choose(path, (yield from _list_files(bundle)))
    changes = [
        Change(operation="delete", bundle=bundle, path=file.path, replaces=file.hash)
        for file in chosen.values()
    ]
    for start in range(0, len(changes), writes.MAX_CHANGES):
        part = changes[start : start + writes.MAX_CHANGES]
        yield from writes.transact(part, message=f"Delete {path}")
    return f"Successfully deleted {path}"


def _rename(bundle: str, old_path: str, new_path: str) -> Steps[str]:
    old, new = paths.parse(old_path), paths.parse(new_path)
    files = yield from _list_files(bundle)
    chosen = _choose(old_path, files)
    _ensure_vacant(new, files)
    if paths.is_within(new, old):
        raise ToolError(f"Cannot move {old_path} into itself")
    if len(chosen) > MAX_RENAMED_FILES:
        raise ToolError(f"{old_path} has over {MAX_RENAMED_FILES} files. Rename it in parts.")
    # The server's own move rewrites links, and a file must keep its exact content.
    changes = []
    for name, file in chosen.items():
        source = yield from _read(bundle, name)
        if source is None:
            raise ConflictError(409, f"{file.path} was deleted during the rename")
        to = paths.to_document(new + name.removeprefix(old))
        changes += [
            Change(operation="delete", bundle=bundle, path=file.path, replaces=source.hash),
            Change(operation="write", bundle=bundle, path=to, content=source.content),
        ]
    yield from writes.transact(changes, message=f"Rename {old_path} to {new_path}")
    return f"Successfully renamed {old_path} to {new_path}"


def _list_files(bundle: str) -> Steps[dict[str, Document]]:
    documents = yield from reads.documents(bundle=bundle)
    return {paths.from_document(document.path): document for document in documents}


def _read(bundle: str, name: str) -> Steps[Source | None]:
    if name:
        with suppress(NotFoundError):
            return (yield from reads.read(bundle, paths.to_document(name)))
    return None


def _read_existing(bundle: str, path: str) -> Steps[Source]:
    source = yield from _read(bundle, paths.parse(path))
    if source is None:
        raise _missing(path)
    return source


def _overwrite(bundle: str, path: str, source: Source, content: str) -> Steps[None]:
    document = paths.to_document(paths.parse(path))
    yield from writes.write(bundle, document, content, replaces=source.hash, message=f"Edit {path}")


def _choose(path: str, files: dict[str, Document]) -> dict[str, Document]:
    """The file at this path, or else all the files of the directory."""
    name = paths.parse(path)
    if not name:
        raise ToolError(f"Cannot delete or rename the {paths.ROOT} directory itself")
    if name in files:
        return {name: files[name]}
    chosen = {it: file for it, file in files.items() if paths.is_within(it, name)}
    if not chosen:
        raise ToolError(f"The path {path} does not exist")
    return chosen


def _ensure_vacant(name: str, files: dict[str, Document]) -> None:
    if not name or name in files or any(paths.is_within(it, name) for it in files):
        raise ToolError(f"The path {paths.ROOT}/{name} already exists")
    for file in files:
        if paths.is_within(name, file):
            raise ToolError(f"The path {paths.ROOT}/{file} is a file, not a directory")


def _missing(path: str) -> ToolError:
    return ToolError(f"The path {path} does not exist. Please provide a valid path.")
