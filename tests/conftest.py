import gzip
import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

DATA = Path(os.environ.get("SSLDA_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def read_pages():
    """Return a reader of the public corpora, which skips the test where they are absent."""

    def read(name, split):
        path = DATA / "pages" / f"{name}.jsonl.gz"
        if not path.is_file():
            pytest.skip(f"the {name} corpus is absent; SSLDA_DATA names its folder")
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            rows = [row for row in map(json.loads, lines) if row["split"] == split]
        return [row["text"] for row in rows], np.array([row["label"] for row in rows], object)

    return read
