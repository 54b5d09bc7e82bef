""".litertlm files, made by the official builder and read by AI Edge Quantizer."""

import io
import tempfile
from pathlib import Path

from ai_edge_quantizer.utils.litertlm_utils import LiteRTLMFile
from litert_lm_builder import litertlm_builder as official


def build(sections):
    """Each section is {"bytes"}. A model has a "modelType", and its weights a "weightsOf"."""
    builder = official.LitertLmFileBuilder()
    builder.add_system_metadata(official.Metadata("author", "a test", official.DType.STRING))
    stream = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        for index, section in enumerate(sections):
            path = Path(folder, str(index))
            path.write_bytes(section["bytes"])
            if "modelType" in section:
                builder.add_tflite_model(str(path), official.TfLiteModelType(section["modelType"]))
            elif "weightsOf" in section:
                model_type = official.TfLiteModelType(section["weightsOf"])
                builder.add_tflite_weights(str(path), model_type)
            else:
                builder.add_generic_binary_data(str(path))
        builder.build(stream)
    return stream.getvalue()


def read(file):
    with tempfile.NamedTemporaryFile() as stored:
        Path(stored.name).write_bytes(file)
        container = LiteRTLMFile(stored.name)
        sections = [
            {
                "offset": section.beginOffset,
                "items": container.get_section_metadata(index),
                "bytes": file[section.beginOffset : section.endOffset],
            }
            for index, section in enumerate(container.sections)
        ]
        return {"system": container.get_system_metadata(), "sections": sections}
