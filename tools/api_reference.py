"""Write docs/api.md from the signatures and docstrings of the public API."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from celestea_cli import api
from tools.interface import NOTICE

_MODULE = re.compile(r"\b(?:[a-z_]+\.)+(?=[A-Za-z_])")
_FIRST = ("open_home", "Home", "Change", "JsonFile", "undo")


def api_page() -> str:
    blocks = [
        f"<!-- {NOTICE} -->\n# Python API",
        "These are all the public names, imported with `from celestea_cli import api`. "
        "[Migration scripts](scripts.md) shows how they work together.",
    ]
    errors_last = sorted(api.__all__, key=lambda name: (name.endswith("Error"), name != "Error"))
    for name in dict.fromkeys([*_FIRST, *errors_last]):
        value = getattr(api, name)
        blocks += [f"## {name}", *(_class(value) if inspect.isclass(value) else _function(value))]
    return "\n\n".join(blocks) + "\n"


def _class(kind: type) -> Iterator[str]:
    yield _doc(kind)
    if fields := inspect.get_annotations(kind):
        yield _code("\n".join(f"{name}: {inspect.formatannotation(hint)}" for name, hint in fields.items()))
    for name, member in vars(kind).items():
        if not name.startswith("_") and (isinstance(member, property) or inspect.isfunction(member)):
            yield f"### {kind.__name__}.{name}"
            yield from _function(member)


def _function(member: Any) -> Iterator[str]:
    function = getattr(member, "fget", member)
    signature = inspect.signature(function)
    if function is member:
        yield _code(function.__name__ + re.sub(r"^\(self(, )?", "(", str(signature)))
    else:
        yield _code(f"{function.__name__}: {inspect.formatannotation(signature.return_annotation)}")
    yield _doc(function)


def _doc(value: Any) -> str:
    if not value.__doc__ or value.__doc__.startswith(f"{value.__name__}("):  # A dataclass makes one up.
        raise ValueError(f"{value.__qualname__} is public, so it needs a docstring")
    return inspect.cleandoc(value.__doc__)


def _code(text: str) -> str:
    return f"```python\n{_MODULE.sub('', text)}\n```"
