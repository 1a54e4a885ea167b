"""Choose the nodes of a tree that fit in a picture, and give each a row and a column."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sslda._labels import Path

#: The space between two top-level branches that have children, in rows.
_BRANCH_GAP = 0.4


@dataclass
class Node:
    """A box of the picture. One with `n_hidden` stands for that many children of its parent."""

    path: Path
    n_hidden: int = 0
    children: list["Node"] = field(default_factory=list)
    row: float = 0

    @property
    def n_rows(self) -> int:
        return sum(child.n_rows for child in self.children) or 1

    def walk(self) -> list["Node"]:
        return [self, *(node for child in self.children for node in child.walk())]

    def place(self, first_row: float) -> None:
        self.row = first_row
        for child in self.children:
            child.place(first_row)
            first_row += child.n_rows
        if self.children:
            self.row = (self.children[0].row + self.children[-1].row) / 2


def grow_branches(weights: Mapping[Path, float], root: Path, max_nodes: int | None) -> list[Node]:
    """Return the branches that hold the heaviest nodes. Siblings keep the order of `weights`.

    `weights` has every node under `root`, each after its parent.
    """
    # No node may outrank its parent, or it could be chosen without it.
    capped: dict[Path, float] = {}
    for path, weight in weights.items():
        capped[path] = min(weight, capped.get(path[:-1], weight))
    chosen = set(sorted(capped, key=lambda path: (-capped[path], len(path)))[:max_nodes])

    nodes = {root: Node(root)}
    for path in weights:
        if path in chosen:
            nodes[path] = Node(path)
            nodes[path[:-1]].children.append(nodes[path])
    for parent, count in Counter(path[:-1] for path in weights if path not in chosen).items():
        if parent in nodes and parent != root:
            nodes[parent].children.append(Node((*parent, ""), n_hidden=count))
    return nodes[root].children


def deal_into_columns(branches: Sequence[Node], n_columns: int) -> tuple[list[list[Node]], float]:
    """Place whole branches, in order, in columns that are as short as can be.

    Return the columns, and the rows of the longest.
    """
    gap = _BRANCH_GAP if any(branch.children for branch in branches) else 0
    heights = [branch.n_rows + gap for branch in branches]

    def deal(limit: int) -> list[list[Node]]:
        columns: list[list[Node]] = []
        used = float("inf")
        for branch, height in zip(branches, heights, strict=True):
            if used + height - gap > limit:
                columns.append([])
                used = 0
            columns[-1].append(branch)
            branch.place(used)
            used += height
        return columns

    limits = range(max(branch.n_rows for branch in branches), int(sum(heights)) + 2)
    columns = deal(limits[bisect_left(limits, True, key=lambda n: len(deal(n)) <= n_columns)])
    return columns, max(node.row for column in columns for node in column[-1].walk()) + 1
