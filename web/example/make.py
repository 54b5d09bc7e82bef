"""Makes the page's example: shapes.tflite, and shapes.zip with one folder of pictures a class.

Needs numpy, pillow and ai-edge-litert. Run: python web/example/make.py
"""

import io
import zipfile
from pathlib import Path

import numpy as np
from drawing import CLASSES, Floats, draw_set
from export import to_tflite
from network import train
from numpy.typing import NDArray
from PIL import Image

FOLDER = Path(__file__).parent
TRAINING_PICTURES = 9000
TRAINING_STEPS = 1500
EXAMPLE_PICTURES = 150
# Every visitor downloads the pictures.
PALETTE_COLORS = 16


def to_unit_range(pictures: NDArray[np.uint8]) -> Floats:
    return pictures.astype(np.float32) / 255


def write_pictures(path: Path, pictures: NDArray[np.uint8], labels: NDArray[np.int64]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for number, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
            png = io.BytesIO()
            Image.fromarray(picture).quantize(PALETTE_COLORS).save(png, "PNG", optimize=True)
            # A ZipInfo has a fixed date, which keeps the file the same from run to run.
            archive.writestr(zipfile.ZipInfo(f"{CLASSES[label]}/{number:03}.png"), png.getvalue())


def main() -> None:
    pictures, labels = draw_set(TRAINING_PICTURES, seed=1)
    network = train(to_unit_range(pictures), labels, TRAINING_STEPS, seed=2)
    (FOLDER / "shapes.tflite").write_bytes(to_tflite(network))

    pictures, labels = draw_set(EXAMPLE_PICTURES, seed=3)
    write_pictures(FOLDER / "shapes.zip", pictures, labels)
    accuracy = np.mean(network.forward(to_unit_range(pictures)).argmax(1) == labels)
    print(f"Accuracy on the {EXAMPLE_PICTURES} unseen pictures: {accuracy:.1%}")


if __name__ == "__main__":
    main()
