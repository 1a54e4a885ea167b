"""The choices that lead down a tree of labels, and how their probabilities combine.

At each node a row takes one *step*: into a child, or to stop there if the node is itself a label.
Step `n` enters node `n`, and step `n_nodes + n` stops at it.
"""

from typing import NamedTuple

import numpy as np

from sslda._labels import NONE, Label, LabelTree


class Decision(NamedTuple):
    """What one classifier learns: which step some training rows take."""

    #: The parent's path ("" at the top), or the layer's number.
    name: Label
    rows: np.ndarray
    steps: np.ndarray


class Steps:
    """A tree's steps, and how often the training rows take them."""

    def __init__(self, tree: LabelTree, codes: np.ndarray, weights: np.ndarray) -> None:
        self.tree = tree
        n_nodes = len(tree.nodes)
        #: The node that each step leaves from.
        self._origins = np.concatenate([tree.parents, np.arange(n_nodes)])
        self._by_class = np.pad(tree.class_paths, [(0, 0), (0, 1)], constant_values=NONE)
        depths = tree.layers[tree.class_nodes]
        self._by_class[np.arange(len(depths)), depths] = n_nodes + tree.class_nodes

        labelled = codes != NONE
        class_weights = np.bincount(codes[labelled], weights[labelled], len(depths))
        classes, layers = np.nonzero(self._by_class != NONE)
        taken = np.bincount(self._by_class[classes, layers], class_weights[classes], 2 * n_nodes)
        leaving = np.bincount(self._origins + 1, taken)[self._origins + 1]
        self._priors = np.divide(taken, leaving, out=np.zeros_like(taken), where=leaving > 0)

    def decisions(self, codes: np.ndarray, per_layer: bool) -> list[Decision]:
        """List what must be learned from the rows whose code is not `NONE`."""
        has_child = np.isin(np.arange(len(self.tree.nodes)), self.tree.parents)
        is_choice = np.concatenate([np.ones_like(has_child), has_child, [False]])  # last: NONE
        decisions = []
        for layer, class_steps in enumerate(self._by_class.T, start=1):
            rows = np.flatnonzero((codes != NONE) & is_choice[class_steps[codes]])
            steps = class_steps[codes[rows]]
            origins, n_options = np.unique(self._origins[np.unique(steps)], return_counts=True)
            forks = origins[n_options > 1].tolist()
            if per_layer:
                decisions += [Decision(layer, rows, steps)] if forks else []
                continue
            row_origins = self._origins[steps]
            for fork in forks:
                name = "" if fork == NONE else self.tree.nodes[fork]
                decisions.append(
                    Decision(name, rows[row_origins == fork], steps[row_origins == fork])
                )
        return decisions

    def labels_of(self, steps: np.ndarray) -> np.ndarray:
        """Name steps by the node that they enter or stop at, which is distinct in a decision."""
        return self.tree.nodes[steps % len(self.tree.nodes)]

    def steps_of(self, decision: Decision, labels: np.ndarray) -> np.ndarray:
        """Undo `labels_of` for the classes of a decision's classifier."""
        steps = np.unique(decision.steps)
        step_of = dict(zip(self.labels_of(steps), steps, strict=True))
        return np.array([step_of[label] for label in labels])

    def start(self, n_rows: int) -> np.ndarray:
        """Return steps x rows: each step's probability given its origin, before any classifier."""
        return np.repeat(self._priors[:, np.newaxis], n_rows, axis=1)

    def record(self, chances: np.ndarray, steps: np.ndarray, proba: np.ndarray) -> None:
        """Enter one classifier's probabilities, made to add up to 1 among siblings."""
        _, families = np.unique(self._origins[steps], return_inverse=True)
        totals = np.zeros((families.max() + 1, len(proba)))
        np.add.at(totals, families, proba.T)
        # Siblings that got no vote at all share as they did in training.
        votes = np.where(totals[families] > 0, proba.T, self._priors[steps, np.newaxis])
        chances[steps] = votes / np.where(totals > 0, totals, 1)[families]

    def multiply_down(self, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows x nodes and rows x classes: the chance to reach each, and to end there."""
        tree = self.tree
        reach, stop = np.split(chances, 2)
        for layer in range(2, tree.layers.max() + 1):
            nodes = np.flatnonzero(tree.layers == layer)
            reach[nodes] *= reach[tree.parents[nodes]]
        return reach.T, (reach[tree.class_nodes] * stop[tree.class_nodes]).T
