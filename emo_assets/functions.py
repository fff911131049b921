"""A function of the user's, named as "module:function"."""

import hashlib
import importlib
import sys
import types
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator

from emo_assets.errors import InputError


def _is_a_name(name: str) -> str:
    module, _, function = name.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), function)):
        raise ValueError(f"'{name}' names no function. Write it like \"lab:my_function\".")
    return name


FunctionName = Annotated[str, AfterValidator(_is_a_name)]


class UserFunction(NamedTuple):
    call: Callable[..., Any]
    # A hash of its whole module, since it may call any helper there.
    version: str


def user_function(folder: Path, name: str) -> UserFunction:
    """From a module beside study.toml, or else from an installed one."""
    module_name, _, function_name = name.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    try:
        file = folder / f"{module_name}.py"
        if file.is_file():
            module = _run(file, file.read_bytes())
        else:
            module = importlib.import_module(module_name)
        function = getattr(module, function_name)
        source = Path(module.__file__ or "").read_bytes()
    except Exception as error:
        raise InputError(
            f"cannot load {name}: {type(error).__name__}: {error}. "
            f"Put {module_name}.py beside study.toml, or install it."
        ) from None
    return UserFunction(function, hashlib.sha256(source).hexdigest()[:12])


@cache
def _run(file: Path, source: bytes) -> types.ModuleType:
    """An import would keep the old code in a process that outlives an edit, such as the UI's."""
    module = types.ModuleType(file.stem)
    module.__file__ = str(file)
    # A dataclass looks its module up by name.
    sys.modules.setdefault(file.stem, module)
    exec(compile(source, file, "exec"), vars(module))
    return module
