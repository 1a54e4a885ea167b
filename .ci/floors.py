"""Print pip constraints that pin each dependency, and each extra in "all", to its lower bound."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
requirements = list(project["dependencies"])
(own_extras,) = extras["all"]
for extra in re.split(r"[][,]", own_extras)[1:-1]:
    requirements += extras[extra.strip()]

names, floors = set(), {}
for requirement in requirements:
    name = re.split(r"[^\w.-]", requirement)[0]
    names.add(name)
    if floor := re.search(r">=\s*([\w.]+)", requirement.partition(";")[0]):
        floors[name] = floor[1]
if unbounded := names - floors.keys():
    sys.exit(f"pyproject.toml gives no lower bound for {', '.join(sorted(unbounded))}")
for name, floor in floors.items():
    print(f"{name}=={floor}")
