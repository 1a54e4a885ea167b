"""Run the notebooks, and store their outputs without timings and with small pictures."""

import io
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image


def with_palette(png: str) -> str:
    """Return the picture in 256 colours, which takes about a third of the bytes."""
    smaller = io.BytesIO()
    picture = Image.open(io.BytesIO(b64decode(png))).convert("RGB")
    picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(smaller, "png", optimize=True)
    return b64encode(smaller.getvalue()).decode()


if __name__ == "__main__":
    for path in sorted(Path(__file__).with_name("notebooks").glob("*.ipynb")):
        notebook = nbformat.read(path, as_version=4)
        with tempfile.TemporaryDirectory() as folder:
            NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
        for cell in notebook.cells:
            cell.metadata.clear()
            for data in (output.get("data", {}) for output in cell.get("outputs", [])):
                if "image/png" in data:
                    data["image/png"] = with_palette(data["image/png"])
        nbformat.write(notebook, path)
