"""The .tflite format as the official Python schema reads and writes it."""

import hashlib
import inspect
import io
import re
import time
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

SLOT = re.compile(r"builder\.Prepend(\w+)Slot\((\d+), .*, ([^,]+)\)")


def facts():
    """Each enum's values, and each table's fields as [slot, how it is stored, default]."""
    enums, tables = {}, {}
    for name, value in vars(schema).items():
        if not inspect.isclass(value) or value.__module__ != schema.__name__:
            continue
        members = {key: item for key, item in vars(value).items() if isinstance(item, int)}
        if members:
            enums[name] = members
        elif hasattr(value, "GetRootAs"):
            tables[name] = fields_of(value)
    return {"enums": enums, "tables": tables}


def fields_of(table):
    fields = {}
    for name, reader in vars(table).items():
        writer = getattr(schema, f"{table.__name__}Add{name}", None)
        if writer:
            stored, slot, default = SLOT.search(inspect.getsource(writer)).groups()
            element = re.search(
                r"Get\(flatbuffers.number_types.(\w+)Flags, a", inspect.getsource(reader)
            )
            fields[name.lower()] = [
                int(slot),
                f"[{element[1]}]" if element else stored,
                float(default),
            ]
    return fields


def bytes_of(model):
    return Path(model).read_bytes() if isinstance(model, str) else model


def plain(value):
    """Absent and empty count as the same, as they do for runtimes."""
    if isinstance(value, np.ndarray | bytes):
        data = bytes(value) if isinstance(value, bytes) else value.tobytes()
        return hashlib.sha256(data).hexdigest() if data else None
    if isinstance(value, list):
        return [plain(item) for item in value] or None
    if hasattr(value, "__dict__"):
        fields = {key: plain(item) for key, item in vars(value).items()}
        if isinstance(value, schema.QuantizationParametersT) and not any(fields.values()):
            return None
        return {"table": type(value).__name__, **fields}
    return value


def unpack(data):
    """The model with operator codes and offset buffers resolved, which a writer may rearrange."""
    model = schema.ModelT.InitFromPackedBuf(data)
    for buffer in model.buffers or []:
        if buffer.offset > 1:
            buffer.data = data[buffer.offset : buffer.offset + buffer.size]
        buffer.offset = buffer.size = 0
    for subgraph in model.subgraphs:
        for op in subgraph.operators or []:
            code = model.operatorCodes[op.opcodeIndex]
            op.opcodeIndex = [
                max(code.builtinCode, code.deprecatedBuiltinCode),
                code.customCode,
                code.version,
            ]
            if op.largeCustomOptionsOffset > 1:
                op.customOptions = data[op.largeCustomOptionsOffset :][: op.largeCustomOptionsSize]
            op.largeCustomOptionsOffset = op.largeCustomOptionsSize = 0
    model.operatorCodes = None
    model.metadata = [entry for entry in model.metadata or [] if entry.name != b"buffer_location"]
    return model


def walk(a, b, path):
    if isinstance(a, dict) and isinstance(b, dict) and a.keys() == b.keys():
        for key in a:
            yield from walk(a[key], b[key], f"{path}.{key}")
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        for index, pair in enumerate(zip(a, b, strict=True)):
            yield from walk(*pair, f"{path}[{index}]")
    elif repr(a) != repr(b):
        yield f"{path}: {a!r:.80} != {b!r:.80}"


def differences(a, b):
    """Where two models differ in any field, weight or appended file."""
    a, b = bytes_of(a), bytes_of(b)
    return [
        *walk(plain(unpack(a)), plain(unpack(b)), "model"),
        *walk(zip_files(a), zip_files(b), "zip"),
    ]


def zip_files(model):
    """Each appended file's text, and whether its offset counts from the start of the whole file."""
    data = bytes_of(model)
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        stored_offset = int.from_bytes(data[data.rindex(b"PK\x05\x06") + 16 :][:4], "little")
        absolute = stored_offset == archive.start_dir
        return {
            name: [archive.read(name).decode("latin1"), absolute] for name in archive.namelist()
        }


def buffer_places(model):
    """For each buffer that has bytes: its position in the file, and whether it is inline."""
    root = schema.Model.GetRootAs(model)
    places = []
    for buffer in map(root.Buffers, range(root.BuffersLength())):
        if buffer.DataLength():
            places.append({"position": buffer._tab.Vector(buffer._tab.Offset(4)), "inline": True})
        elif buffer.Size():
            places.append({"position": buffer.Offset(), "inline": False})
    return places


def pack(model, identifier=b"TFL3"):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), identifier)
    return bytes(builder.Output())


def with_old_op_codes(model):
    """As written before op codes passed 127, and with Python's unaligned buffers."""
    unpacked = schema.ModelT.InitFromPackedBuf(model)
    for code in unpacked.operatorCodes:
        code.builtinCode = 0
    return pack(unpacked)


def with_newer(model, part):
    """As a later schema might write it: with a new options field, options type or tensor type."""
    unpacked = schema.ModelT.InitFromPackedBuf(model)
    subgraph = unpacked.subgraphs[0]
    if part == "field":
        subgraph.operators[0].builtinOptions = TableWithSlot(12)
    elif part == "options":
        subgraph.operators[0].builtinOptionsType = 250
    else:
        subgraph.tensors[0].type = 99
    return pack(unpacked)


class TableWithSlot:
    def __init__(self, slot):
        self.slot = slot

    def Pack(self, builder):  # noqa: N802
        builder.StartObject(self.slot + 1)
        builder.PrependInt32Slot(self.slot, 1, 0)
        return builder.EndObject()


def repeated(part, count, name_bytes=0):
    """A small file whose subgraph lists the same tensor or operator table `count` times."""
    builder = flatbuffers.Builder()
    name = builder.CreateString("x" * name_bytes)
    builder.StartObject(4)
    if name_bytes:
        schema.TensorAddName(builder, name)
    items = repeated_vector(builder, builder.EndObject(), count)
    schema.SubGraphStart(builder)
    (schema.SubGraphAddTensors if part == "tensors" else schema.SubGraphAddOperators)(
        builder, items
    )
    subgraphs = repeated_vector(builder, schema.SubGraphEnd(builder), 1)
    schema.ModelStart(builder)
    schema.ModelAddVersion(builder, 3)
    schema.ModelAddSubgraphs(builder, subgraphs)
    builder.Finish(schema.ModelEnd(builder), b"TFL3")
    return bytes(builder.Output())


def repeated_vector(builder, table, count):
    builder.Prep(4, 0)
    distance = builder.Offset() - table
    return builder.CreateNumpyVector((distance + 4 * np.arange(count, 0, -1)).astype(np.uint32))


def image_metadata(name, mean, std):
    """A TFLITE_METADATA entry for one RGB input, by the slots of the published metadata schema."""
    builder = flatbuffers.Builder()

    def table(offsets, tags=None):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, tag in (tags or {}).items():
            builder.PrependUint8Slot(slot, tag, 0)
        return builder.EndObject()

    def floats(values):
        return builder.CreateNumpyVector(np.array(values, np.float32))

    content = table({1: table({}, {0: 1})}, {0: 2})
    unit = table({1: table({0: floats(mean), 1: floats(std)})}, {0: 1})
    port = table({3: content, 4: repeated_vector(builder, unit, 1)})
    subgraph = table({2: repeated_vector(builder, port, 1)})
    root = table({0: builder.CreateString(name), 3: repeated_vector(builder, subgraph, 1)})
    builder.Finish(root, b"M001")
    return bytes(builder.Output())


def options_tables(model):
    operators = schema.ModelT.InitFromPackedBuf(model).subgraphs[0].operators
    return [type(op.builtinOptions or op.builtinOptions2).__name__[:-1] for op in operators]


def unpack_seconds(model):
    """The CPU time that reading every table of the file at `model` takes."""
    start = time.process_time()
    schema.ModelT.InitFromPackedBuf(bytes_of(model))
    return time.process_time() - start
