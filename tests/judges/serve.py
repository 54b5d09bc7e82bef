"""Answers calls from tests/support/judge.mjs: one JSON line in, one out on descriptor 3."""

import base64
import importlib
import json
import os
import sys
import traceback

import numpy as np


def decode(value):
    if "$bytes" in value:
        return base64.b64decode(value["$bytes"])
    if "$array" in value:
        data = base64.b64decode(value["$array"])
        return np.frombuffer(data, dtype=value["type"]).reshape(value["shape"]).copy()
    return value


def encode(value):
    if isinstance(value, bytes | bytearray | memoryview):
        return {"$bytes": base64.b64encode(value).decode()}
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {"$array": data, "type": value.dtype.name, "shape": value.shape}
    return value.item()


def answer(line):
    try:
        call = json.loads(line, object_hook=decode)
        module, function = call["name"].split(".")
        result = getattr(importlib.import_module(f"judges.{module}"), function)(**call["args"])
        return json.dumps({"result": result}, default=encode, allow_nan=False)
    except Exception:
        return json.dumps({"error": traceback.format_exc(limit=-3)})


if __name__ == "__main__":
    with os.fdopen(3, "w") as replies:
        for request in sys.stdin:
            print(answer(request), file=replies, flush=True)
