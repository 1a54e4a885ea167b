"""Write docs/api.md from the signatures and docstrings of the public names."""

import inspect
import re
from pathlib import Path
from types import ModuleType
from typing import Any

import sslda

INTRODUCTION = """\
# API reference

Every public name, with its arguments. `help(name)` describes each argument and fitted attribute,
with an example. The estimators also have scikit-learn's usual methods, such as `get_params`.
"""
CONSTANTS = {"QUALITY_DIMENSIONS": "A read-only mapping from each index to its quality dimension."}


def reference() -> str:
    members = [getattr(sslda, name) for name in sslda.__all__]
    modules = [sslda, *(member for member in members if isinstance(member, ModuleType)), sslda.dask]
    return "\n".join([INTRODUCTION, *map(_module, modules)])


def _module(module: ModuleType) -> str:
    lines = [f"## {module.__name__}\n", _summary(module) + "\n"]
    for name in module.__all__:
        member = getattr(module, name)
        if callable(member):
            lines += [f"### {name}\n", f"`{_call(name, member)}`\n", _summary(member) + "\n"]
        elif not isinstance(member, ModuleType):
            lines += [f"### {name}\n", CONSTANTS[name] + "\n"]
        if inspect.isclass(member):
            lines.append(_contents(member))
    return "\n".join(lines)


def _contents(cls: type) -> str:
    ours = [base for base in cls.__mro__ if base.__module__.startswith("sslda.")]
    lines = []
    for name in sorted({name for base in ours for name in vars(base)}):
        method = getattr(cls, name)
        if not name.startswith(("_", "set_")) and callable(method):
            # An inherited docstring would change with scikit-learn's version.
            own = _summary(method) if method.__doc__ else ""
            lines.append(f"- `{_call(name, method)}` {own}".rstrip())
    section = re.search(r"^Attributes\n-+\n(.*?)(?:\n\n|\Z)", inspect.getdoc(cls), re.M | re.S)
    if section:
        names = ", ".join(re.findall(r"^(\w[\w, ]*?)(?: :|$)", section[1], re.M)).split(", ")
        lines.append("- Attributes: " + ", ".join(f"`{name}`" for name in names))
    return "\n".join(lines) + "\n"


def _call(name: str, function: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _summary(member: Any) -> str:
    return " ".join(inspect.getdoc(member).split("\n\n")[0].split())


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(reference(), encoding="utf-8")
