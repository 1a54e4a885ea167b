"""Sphinx's settings. Build with `sphinx-build -W docs docs/_build`, which needs no network."""

import sslda

project = "sslda"
release = sslda.__version__

extensions = ["myst_nb", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates", "jupyter_execute"]
default_role = "literal"
smartquotes = False  # docstrings quote the values of parameters

myst_heading_anchors = 3
nb_execution_mode = "off"  # the notebooks hold their outputs, and the tests run them

autodoc_typehints = "none"  # the docstrings give the types
numpydoc_show_class_members = False  # the template lists the methods
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_show_copyright = False


def skip_member(app, what, name, member, is_skipped, options):
    """Leave out scikit-learn's own methods, and the properties, which are under "Attributes"."""
    is_our_method = callable(member) and str(getattr(member, "__module__", "")).startswith("sslda.")
    return is_skipped or not is_our_method or name == "set_params"


def setup(app):
    app.connect("autodoc-skip-member", skip_member)
