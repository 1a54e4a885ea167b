"""pyLDAvis's data, safe to put in a page, and with the topics' names. This imports pyLDAvis."""

from html import escape
from typing import Any

import pyLDAvis

_JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&"}


class NamedPreparedData(pyLDAvis.PreparedData):
    """pyLDAvis's `PreparedData`, whose `topic_coordinates` has a column `name`."""

    def to_json(self) -> str:
        """Return JSON in which no word can end the script element that pyLDAvis pastes it into."""
        return super().to_json().translate(_JSON_ESCAPES)

    def to_html(self, **options: Any) -> str:
        """Return the map, under a key from its numbers to the topics' names.

        `options` are passed to `pyLDAvis.prepared_data_to_html`.
        """
        # Its script finds a topic by its number, so a name in that place would break the buttons.
        names = "".join(f"<li>{escape(name)}</li>" for name in self.topic_coordinates["name"])
        style = "columns: 18em; column-gap: 3em; padding-left: 3em; overflow-wrap: anywhere"
        key = f'<ol style="{style}; font: 13px sans-serif">{names}</ol>'
        page = key + pyLDAvis.prepared_data_to_html(self, **options)
        return page.encode("ascii", "xmlcharrefreplace").decode()  # right in any file's encoding

    def _repr_html_(self) -> str:
        return self.to_html()
