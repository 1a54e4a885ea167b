"""A labelled corpus that every installation has: the docstrings of its own dependencies."""

import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.utils import Bunch

_SUBPACKAGES = {
    "numpy": ["fft", "linalg", "polynomial.chebyshev", "polynomial.legendre", "random"],
    "scipy": [
        "integrate",
        "interpolate",
        "linalg",
        "ndimage",
        "optimize",
        "signal",
        "sparse",
        "special",
        "stats",
    ],
    "sklearn": [
        "cluster",
        "datasets",
        "decomposition",
        "ensemble",
        "linear_model",
        "metrics",
        "model_selection",
        "preprocessing",
    ],
}
_MIN_WORDS = 20

_HEADING = re.compile(r"^ *(\S.*)\n *-{3,} *$", re.MULTILINE)
# Examples import the module, and the other two list its members and its authors' sources.
_TELLING_SECTIONS = {"examples", "example", "see also", "references"}
_SUBPACKAGE_NAMES = {name.split(".")[0] for names in _SUBPACKAGES.values() for name in names}
_TELLING_TEXT = re.compile(
    "|".join(
        [
            r"^ *>>>.*(?:\n *\S.*)*",  # an example outside its section, with its output
            r"^ *\.\. (?:version\w+|deprecated)::.*",  # each library numbers versions its own way
            r":ref:`[^`]*`",  # links into one library's user guide
            r"https?://\S+",
            r"\b(?:numpy|np|scipy|sklearn|scikit-learn)\w*(?:\.\w+)*",
            # From every document, so that a missing word says no more than a present one.
            rf"\b(?:{'|'.join(sorted(_SUBPACKAGE_NAMES))})\b(?:\.\w+)*",
        ]
    ),
    re.IGNORECASE | re.MULTILINE,
)


def load_api_docs(*, return_X_y: bool = False) -> Any:
    """Load the API documentation of the installed NumPy, SciPy and scikit-learn.

    Each document is the docstring of a public function or class, labelled by library and
    subpackage, as in ``"scipy/linalg"``. Examples, cross-references and the names of libraries
    and subpackages are taken out, since they give the label away. Nothing is downloaded, and the
    corpus changes a little with the libraries' versions.

    Parameters
    ----------
    return_X_y : bool, default=False
        Whether to return ``(data, target)`` in place of a Bunch.

    Returns
    -------
    corpus : Bunch
        `data` is the list of texts, `target` their paths, `target_names` the sorted paths, and
        `names` the dotted name of what each text documents.
    """
    if sys.flags.optimize > 1:
        raise RuntimeError("Python's -OO flag strips the docstrings that this corpus is made of.")
    documents: dict[str, tuple[str, str]] = {}
    for library, subpackages in _SUBPACKAGES.items():
        for subpackage in subpackages:
            label = f"{library}/{subpackage.split('.')[0]}"
            for name, docstring in _docstrings(f"{library}.{subpackage}"):
                text = _without_giveaways(docstring)
                if len(text.split()) >= _MIN_WORDS:
                    documents.setdefault(text, (name, label))  # an alias repeats its text

    data = list(documents)
    names, target = np.array(list(documents.values()), dtype=object).T
    if return_X_y:
        return data, target
    return Bunch(data=data, target=target, target_names=sorted(set(target)), names=names)


def _docstrings(module_name: str) -> Iterator[tuple[str, str]]:
    module = importlib.import_module(module_name)
    # Not getattr: deprecated and experimental names are made on access, and warn or raise.
    for name, member in sorted(vars(module).items()):
        if name in module.__all__ and callable(member) and not name.startswith("_"):
            yield f"{module_name}.{name}", inspect.cleandoc(member.__doc__ or "")


def _without_giveaways(docstring: str) -> str:
    summary, *sections = _HEADING.split(docstring)
    kept = [
        body
        for heading, body in zip(sections[::2], sections[1::2], strict=True)
        if heading.strip().lower() not in _TELLING_SECTIONS
    ]
    return " ".join(_TELLING_TEXT.sub(" ", "\n".join([summary, *kept])).split())
