"""A function or a class of the user's, named as "module:function"."""

import ast
import hashlib
import importlib
import sys
import threading
import types
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from emo_assets.errors import InputError

# The folder that is on `sys.path` for a study's sake, with its modules that may be loaded.
_entered: dict[Path, set[Path]] = {}
# An entry's calls connect side by side, and its module may load a model.
_loading = threading.RLock()


def _is_a_name(name: str) -> str:
    module, _, function = name.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise ValueError(f"'{name}' names no function. Write it like \"lab:my_function\".")
    return name


FunctionName = Annotated[str, AfterValidator(_is_a_name)]


class UserFunction(NamedTuple):
    call: Callable[..., Any]
    # A hash of its module, and of all that this imports from the study's folder.
    version: str


def user_function(folder: Path, name: str) -> UserFunction:
    """From a module beside study.toml, or else from an installed one."""
    module_name, _, function_name = name.partition(":")
    try:
        sources = _sources_in(folder, module_name)
        with _loading:
            _enter(folder, sources)
            module = _load(folder, module_name, tuple(sources.items()))
        function = getattr(module, function_name)
        code = b"".join(sources.values()) or Path(module.__file__ or "").read_bytes()
    except Exception as error:
        raise InputError(
            f"cannot load {name}: {type(error).__name__}: {error}. "
            f"Put {module_name}.py beside study.toml, or install it."
        ) from None
    return UserFunction(function, hashlib.sha256(code).hexdigest()[:12])


def _sources_in(folder: Path, module_name: str) -> dict[Path, bytes]:
    """The module's files in this folder, and those that they import from it."""
    sources: dict[Path, bytes] = {}
    names = [module_name]
    while names:
        package = names.pop().partition(".")[0]
        for file in (folder / f"{package}.py", *sorted((folder / package).rglob("*.py"))):
            if file.is_file() and file not in sources:
                sources[file] = file.read_bytes()
                names += _imported_by(sources[file])
    return sources


@cache
def _imported_by(source: bytes) -> list[str]:
    try:
        tree = ast.parse(source)
    except SyntaxError:
        # It may be a draft that nothing imports. If not, the import says what is wrong.
        return []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return names


def _enter(folder: Path, files: Iterable[Path]) -> None:
    """Another study may have modules of the same names."""
    for other in _entered.keys() - {folder}:
        _forget(other, _entered.pop(other))
        # The last one is ours, and an earlier one is the user's.
        places = [place for place, entry in enumerate(sys.path) if entry == str(other)]
        if places:
            del sys.path[places[-1]]
    if folder not in _entered:
        sys.path.append(str(folder))
    _entered.setdefault(folder, set()).update(files)


@cache
def _load(folder: Path, name: str, sources: tuple[tuple[Path, bytes], ...]) -> types.ModuleType:
    """A plain import would keep the old code in a process that outlives an edit, like the UI's."""
    files = dict(sources)
    _forget(folder, files)
    importlib.invalidate_caches()
    file = folder / f"{name}.py"
    if file not in files:
        return importlib.import_module(name)
    module = types.ModuleType(name)
    module.__file__ = str(file)
    # A dataclass looks its module up by name.
    sys.modules.setdefault(name, module)
    exec(compile(files[file], file, "exec"), vars(module))
    return module


def _forget(folder: Path, files: Iterable[Path]) -> None:
    for file in files:
        name = ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")
        if getattr(sys.modules.get(name), "__file__", None) == str(file):
            del sys.modules[name]
