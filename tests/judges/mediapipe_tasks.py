"""MediaPipe Tasks, and the metadata and bundles that it reads."""

import ctypes
import io
import os
import sys
from unittest.mock import MagicMock

import flatbuffers
import numpy as np

sys.path.append(os.environ["BITPRESS_MEDIAPIPE"])
if folder := os.environ["BITPRESS_OPENGL"]:
    for library in ("libEGL.so.1", "libGLESv2.so.2"):
        ctypes.CDLL(os.path.join(folder, library))
# Only its drawing helpers use these.
for module in ("cv2", "matplotlib", "matplotlib.pyplot"):
    sys.modules.setdefault(module, MagicMock())

import mediapipe as mp  # noqa: E402
from mediapipe.tasks.metadata import metadata_schema_py_generated as schema  # noqa: E402
from mediapipe.tasks.python.metadata.metadata_writers import model_asset_bundle_utils  # noqa: E402

vision = mp.tasks.vision


def table(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def packed(source, outputs):
    subgraph = table("SubGraphMetadata", inputTensorMetadata=[source], outputTensorMetadata=outputs)
    builder = flatbuffers.Builder()
    builder.Finish(table("ModelMetadata", subgraphMetadata=[subgraph]).Pack(builder), b"M001")
    return bytes(builder.Output())


def content(kind, **fields):
    member = getattr(schema.ContentProperties, kind)
    return table("Content", contentPropertiesType=member, contentProperties=table(kind, **fields))


def image_metadata(mean, std, outputs=1, labels=None):
    """A TFLITE_METADATA buffer. `labels` names the first output's file of class names."""
    scaling = table(
        "ProcessUnit",
        optionsType=schema.ProcessUnitOptions.NormalizationOptions,
        options=table("NormalizationOptions", mean=[mean], std=[std]),
    )
    rgb = content("ImageProperties", colorSpace=schema.ColorSpaceType.RGB)
    results = [table("TensorMetadata", name=f"output_{at}") for at in range(outputs)]
    if labels:
        kind = schema.AssociatedFileType.TENSOR_AXIS_LABELS
        results[0].associatedFiles = [table("AssociatedFile", name=labels, type=kind)]
    return packed(table("TensorMetadata", content=rgb, processUnits=[scaling]), results)


def audio_metadata(rate):
    audio = content("AudioProperties", sampleRate=rate, channels=1)
    return packed(table("TensorMetadata", content=audio), [])


def bundle(files):
    file = io.BytesIO()
    model_asset_bundle_utils.create_model_asset_bundle(files, file)
    return file.getvalue()


def pictures(pixels):
    return [mp.Image(mp.ImageFormat.SRGB, np.ascontiguousarray(own)) for own in pixels]


def classify(model, pixels):
    """For each picture, the score of each class by its name."""
    options = vision.ImageClassifierOptions(mp.tasks.BaseOptions(model_asset_buffer=model))
    with vision.ImageClassifier.create_from_options(options) as task:
        results = [task.classify(picture).classifications[0] for picture in pictures(pixels)]
    return [{own.category_name: own.score for own in result.categories} for result in results]


def find_hands(task_file, pixels):
    """For each picture, the x and y of each landmark of each hand."""
    options = vision.HandLandmarkerOptions(mp.tasks.BaseOptions(model_asset_buffer=task_file))
    with vision.HandLandmarker.create_from_options(options) as task:
        results = [task.detect(picture).hand_landmarks for picture in pictures(pixels)]
    return [[v for hand in hands for mark in hand for v in (mark.x, mark.y)] for hands in results]
