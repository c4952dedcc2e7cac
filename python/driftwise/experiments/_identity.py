"""Telling whether a learner is the one that an earlier sweep ran."""

from __future__ import annotations

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from hashlib import sha256
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

_LIBRARIES = {*sys.stdlib_module_names, "driftwise", "numpy"}
_CACHED: Any = type(cache(len))


def identity(make: Callable[[], Any]) -> bytes:
    """The state and the Python code of what is made, or nothing if it cannot be pickled to tell."""
    try:
        made = make()
        plain = pickle.dumps(made)
        describer = _Describer(described := io.BytesIO())
        describer.dump(made)
    except Exception:
        return b""
    return sha256(described.getbuffer()).digest() if describer.seen else plain


class _Describer(pickle.Pickler):
    """Writes out the user's classes and functions, of which a pickle has only the names."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.seen: dict[int, object] = {}

    def persistent_id(self, item: Any) -> Any:
        if isinstance(item, type | FunctionType):
            name = f"{item.__module__}.{item.__qualname__}"
            if id(item) in self.seen or _is_library(item.__module__):
                return name
            self.seen[id(item)] = item
            return name, _of_class(item) if isinstance(item, type) else _of_function(item)
        if isinstance(item, CodeType):
            return item.co_code, item.co_consts, " ".join(item.co_names)
        if isinstance(item, ModuleType):
            return item.__name__
        if isinstance(item, property):
            return item.fget, item.fset
        if isinstance(item, cached_property):
            return (item.func,)
        if isinstance(item, MappingProxyType):
            return (dict(item),)
        if type(item) in (set, frozenset):  # Their order differs from process to process.
            return sorted(item, key=repr)
        if isinstance(item, staticmethod | classmethod | _CACHED):
            return (item.__wrapped__,)
        return None


def _is_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES


def _of_class(kind: type) -> Any:
    # Python's own bookkeeping, such as line numbers and pickle's cache, changes no result.
    return kind.__bases__, [
        (name, value)
        for name, value in sorted(vars(kind).items())
        if isinstance(value, FunctionType) or not name.startswith(("__", "_abc_"))
    ]


def _of_function(function: FunctionType) -> Any:
    code = function.__code__
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    own = code, function.__defaults__, function.__kwdefaults__, cells, vars(function)
    if "site-packages" in code.co_filename:  # Its globals would lead through a whole library.
        return own
    names = sorted(set(_names_in(code)))
    read = [(name, function.__globals__[name]) for name in names if name in function.__globals__]
    for _, module in tuple(read):
        if isinstance(module, ModuleType) and _is_users(module):
            read += [(name, vars(module)[name]) for name in names if name in vars(module)]
    return own, read


def _is_users(module: ModuleType) -> bool:
    place = getattr(module, "__file__", None) or ""
    return not _is_library(module.__name__) and "site-packages" not in place


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
