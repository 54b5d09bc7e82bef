"""Runs the Python code that the page writes."""

import contextlib
import io
import runpy

from PIL import Image


def predict(folder, inputs):
    """`folder` holds call.py and its model. An input given as bytes is a picture's file."""
    with contextlib.chdir(folder):
        code = runpy.run_path("call.py")
    values = [Image.open(io.BytesIO(own)) if isinstance(own, bytes) else own for own in inputs]
    return [output.astype("float32") for output in code["predict"](*values)]
