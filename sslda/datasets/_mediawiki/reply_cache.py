"""A folder of JSON replies, one compressed file a URL."""

import gzip
import hashlib
import json
import os
import uuid
import zlib
from pathlib import Path
from typing import Any


class ReplyCache:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).expanduser()
        self._folder.mkdir(parents=True, exist_ok=True)

    def _file(self, url: str) -> Path:
        return self._folder / f"{hashlib.sha256(url.encode()).hexdigest()}.json.gz"

    def get(self, url: str) -> Any:
        """Return the reply, or None if it is absent or damaged, which gzip's checksum tells."""
        try:
            return json.loads(gzip.decompress(self._file(url).read_bytes()))
        except (OSError, EOFError, ValueError, zlib.error):
            return None

    def put(self, url: str, reply: Any) -> None:
        draft = self._folder / f"{uuid.uuid4().hex}.part"
        try:
            draft.write_bytes(gzip.compress(json.dumps(reply).encode(), compresslevel=3))
            draft.replace(self._file(url))
        finally:
            draft.unlink(missing_ok=True)
