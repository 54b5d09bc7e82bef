"""Arm's Vela compiler, which judges placement and cost on an Ethos-U, but not numbers."""

import csv
import os
import sys
import tempfile
from pathlib import Path
from typing import TypedDict

from ai_edge_litert.tools import flatbuffer_utils

sys.path.append(os.environ["BITPRESS_VELA"])
from ethosu.vela import vela  # noqa: E402

# The configurations that core/rules/target/ethos_cost.cpp stands for.
SYSTEMS = {
    "ethos-u55": ("ethos-u55-128", "Ethos_U55_High_End_Embedded"),
    "ethos-u65": ("ethos-u65-256", "Ethos_U65_High_End"),
    "ethos-u85": ("ethos-u85-256", "Ethos_U85_SYS_DRAM_Mid"),
}


class Compiled(TypedDict):
    model: bytes
    cpuOps: list[str]
    cycles: float
    arenaBytes: float
    weightBytes: float


def run_apart(arguments: list[str]) -> bool:
    """Runs Vela in a forked process, since some models crash it."""
    child = os.fork()
    if child == 0:
        try:
            os._exit(vela.main(arguments))
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def cpu_ops(model: bytes) -> list[str]:
    parsed = flatbuffer_utils.read_model_from_bytearray(bytearray(model))
    return [
        flatbuffer_utils.opcode_to_name(parsed, op.opcodeIndex)
        for subgraph in parsed.subgraphs
        for op in subgraph.operators or []
        if parsed.operatorCodes[op.opcodeIndex].customCode != b"ethos-u"
    ]


def compile_for(model: bytes, target: str) -> Compiled | None:
    """Returns None if Vela fails on the model."""
    accelerator, system = SYSTEMS[target]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "model.tflite").write_bytes(model)
        arguments = [str(folder / "model.tflite"), "--output-dir", scratch]
        arguments += ["--accelerator-config", accelerator, "--system-config", system]
        if not run_apart([*arguments, "--config", "Arm/vela.ini", "--memory-mode", "Shared_Sram"]):
            return None
        (summary,) = csv.DictReader(next(folder.glob("*summary*.csv")).read_text().splitlines())
        compiled = (folder / "model_vela.tflite").read_bytes()
    flash_kib = float(summary["off_chip_flash_memory_used"]) + float(summary["dram_memory_used"])
    return {
        "model": compiled,
        "cpuOps": cpu_ops(compiled),
        "cycles": float(summary["cycles_total"]),
        "arenaBytes": float(summary["sram_memory_used"]) * 1024,
        "weightBytes": flash_kib * 1024,
    }
