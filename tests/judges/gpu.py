"""LiteRT's GPU accelerator, on the software Vulkan driver that comes with Chromium."""

import ctypes
import functools
import os
from pathlib import Path

import ai_edge_litert
import numpy as np
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.environment import Environment, EnvironmentOptions
from ai_edge_litert.hardware_accelerator import HardwareAccelerator
from ai_edge_litert.options import Options

from judges import litert

DRIVER = "vk_swiftshader_icd.json"


@functools.cache
def load_driver() -> None:
    # Debian's `chromium` is a script, and the browser itself lies in /usr/lib.
    program = Path(os.environ["BITPRESS_CHROMIUM"]).resolve()
    folders = [program.parent, program.parent.parent / "lib" / program.name]
    [folder, *_] = [folder for folder in folders if (folder / DRIVER).exists()]
    os.environ["VK_ICD_FILENAMES"] = str(folder / DRIVER)
    ctypes.CDLL(str(folder / "libvulkan.so.1"), ctypes.RTLD_GLOBAL)


@functools.cache
def environment() -> Environment:
    load_driver()
    libraries = str(Path(ai_edge_litert.__file__).parent)
    return Environment.create(options=EnvironmentOptions(runtime_path=libraries))


def compile_whole(model: bytes | str) -> CompiledModel | None:
    """None unless the GPU takes every op. With the CPU allowed too, XNNPACK's ops would count."""
    options = Options(hardware_accelerators=HardwareAccelerator.GPU)
    options.gpu_options.enforce_f32 = True
    load = CompiledModel.from_file if isinstance(model, str) else CompiledModel.from_buffer
    try:
        compiled = load(model, environment=environment(), options=options)
    except RuntimeError:
        return None
    return compiled if compiled.is_fully_accelerated() else None


def takes_whole(model: bytes | str) -> bool:
    return compile_whole(model) is not None


def run(model: bytes | str, sample: list[np.ndarray]) -> list[np.ndarray] | None:
    """The real values of the outputs, or None unless the model is fully accelerated."""
    compiled = compile_whole(model)
    if compiled is None:
        return None
    ports = litert.load(model, "builtin")
    inputs, outputs = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    for buffer, values, port in zip(inputs, sample, ports.get_input_details(), strict=True):
        buffer.write(litert.to_stored(values, port))
    compiled.run_by_index(0, inputs, outputs)
    return [
        litert.to_real(buffer.read(int(np.prod(port["shape"])), port["dtype"]), port)
        for buffer, port in zip(outputs, ports.get_output_details(), strict=True)
    ]
