"""Data files as NumPy, Pillow and zipfile really write them."""

import io
import pickle
import struct
import zipfile
from pathlib import Path

import flatbuffers
import numpy as np
from PIL import Image


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def npy(array, dtype=None, order="C", version=None):
    array = np.array(array, dtype=dtype, order=order)
    version = tuple(version) if version else None
    return written(lambda file: np.lib.format.write_array(file, array, version=version))


def load_npy(contents):
    return np.load(io.BytesIO(contents))


def npz(arrays, compressed=False):
    """`arrays` is a dictionary, or a list for arr_0, arr_1 and so on."""
    save = np.savez_compressed if compressed else np.savez
    if isinstance(arrays, list):
        return written(lambda file: save(file, *arrays))
    return written(lambda file: save(file, **arrays))


def pickled(array):
    samples = [{"x": sample} for sample in array]
    return {
        "objects.npy": written(lambda file: np.save(file, np.array(samples, dtype=object))),
        "objects.npz": written(lambda file: np.savez(file, x=np.array(samples, dtype=object))),
        "samples.pkl": pickle.dumps(samples),
    }


def savetxt(array, **options):
    return written(lambda file: np.savetxt(file, array, **options))


def zip_of(files, method="ZIP_DEFLATED", zip64=False, before=b""):
    def write(file):
        file.write(before)
        with zipfile.ZipFile(file, "w", getattr(zipfile, method)) as archive:
            archive.comment = b"made for a test"
            for name, contents in files.items():
                archive.writestr(name, contents)

    usual = zipfile.ZIP64_LIMIT
    zipfile.ZIP64_LIMIT = 0 if zip64 else usual
    try:
        return written(write)
    finally:
        zipfile.ZIP64_LIMIT = usual


def encoded(image, form="PNG", **options):
    return written(lambda file: image.save(file, form, **options))


def png(pixels):
    return encoded(Image.fromarray(pixels))


def image_variants(pixels):
    """By file name: the file, and the RGB pixels that a viewer shows for it."""
    image = Image.fromarray(pixels)
    gray = image.convert("L")
    palette = image.quantize(16)
    deep = Image.fromarray(np.asarray(gray).astype(np.uint16) * 257)
    holed = image.convert("RGBA")
    holed.putalpha(Image.fromarray((np.asarray(gray) // 128 * 255).astype(np.uint8)))
    on_white = Image.alpha_composite(Image.new("RGBA", image.size, "white"), holed)
    variants = {
        "plain.png": (encoded(image), image),
        "UPPER.PNG": (encoded(image), image),
        "opaque-alpha.png": (encoded(image.convert("RGBA")), image),
        "transparent.png": (encoded(holed), on_white),
        "palette.png": (encoded(palette), palette),
        "gray.png": (encoded(gray), gray),
        "gray-alpha.png": (encoded(gray.convert("LA")), gray),
        "one-bit.png": (encoded(gray.convert("1")), gray.convert("1")),
        "sixteen-bits.png": (encoded(deep), gray),
        "lossless.webp": (encoded(image, "WEBP", lossless=True), image),
        "plain.bmp": (encoded(image, "BMP"), image),
        "palette.bmp": (encoded(palette, "BMP"), palette),
        "one-bit.bmp": (encoded(gray.convert("1"), "BMP"), gray.convert("1")),
        "four-bytes.bmp": (encoded(image.convert("RGBA"), "BMP"), image),
        "palette.gif": (encoded(palette, "GIF"), palette),
        "packed.tif": (encoded(image, "TIFF", compression="tiff_lzw"), image),
        "sixteen-bits.tiff": (encoded(deep, "TIFF"), gray),
        "really-png.jpg": (encoded(image), image),
    }
    turns = {3: "ROTATE_180", 6: "ROTATE_90", 8: "ROTATE_270", 2: "FLIP_LEFT_RIGHT"}
    turns |= {4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 7: "TRANSVERSE"}
    finest = {"quality": 100, "subsampling": 0}
    for orientation, turn in turns.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = image.transpose(Image.Transpose[turn])
        variants[f"exif-{orientation}.JPG"] = (encoded(stored, "JPEG", exif=exif, **finest), image)
        turned = encoded(stored, "WEBP", exif=exif, lossless=True)
        variants[f"turned-{orientation}.webp"] = (turned, image)
    variants["progressive.jpeg"] = (encoded(image, "JPEG", progressive=True, **finest), image)
    variants["cmyk.jpg"] = (encoded(image.convert("CMYK"), "JPEG", **finest), image)
    files = {
        name: {"file": file, "shown": np.asarray(shown.convert("RGB"))}
        for name, (file, shown) in variants.items()
    }
    twelve_bits = pixels[..., 0].astype(np.uint16) * 16 + pixels[..., 1] % 16
    levels = np.repeat(twelve_bits[..., None] / 257, 3, axis=-1).astype(np.float32)
    return files | {"twelve-bits.png": {"file": png(twelve_bits), "shown": levels}}


def riff(container, header, data):
    order = ">" if container == "RIFX" else "<"
    chunks = [(b"fmt ", header, len(header)), (b"LIST", b"INFO", 4)]
    if container == "RF64":
        chunks.insert(0, (b"ds64", struct.pack("<QQQI", 0, len(data), 0, 0), 28))
    chunks.append((b"data", data, 0xFFFFFFFF if container == "RF64" else len(data)))
    body = b"".join(name + struct.pack(f"{order}I", size) + part for name, part, size in chunks)
    return container.encode() + struct.pack(f"{order}I", len(body) + 4) + b"WAVE" + body


def wav(signal, rate, form, extensible=False, container="RIFF"):
    """`signal` has a column for each channel, from -1 to 1. `form` is such as "i3" or "f4"."""
    width, channels = int(form[1]), signal.shape[1]
    order = ">" if container == "RIFX" else "<"
    if form[0] == "f":
        data = signal.astype(order + form).tobytes()
    else:
        codes = np.round(signal.astype(float) * 2 ** (8 * width - 1)) + (128 if width == 1 else 0)
        digits = codes.astype("<i8").reshape(-1, 1).view(np.uint8)[:, :width]
        data = (digits[:, ::-1] if order == ">" else digits).tobytes()
    tag, block = 3 if form[0] == "f" else 1, channels * width
    fields = (0xFFFE if extensible else tag, channels, rate, rate * block, block, 8 * width)
    header = struct.pack(f"{order}HHIIHH", *fields)
    if extensible:
        header += struct.pack(f"{order}HHIH", 22, 8 * width, 0, tag)
        header += bytes.fromhex("000000001000800000aa00389b71")
    return riff(container, header, data)


def telephone_wav(law):
    """A WAV file of all 256 codes of A-law or µ-law, and the values that Python gives them."""
    import audioop

    tag, expand = {"a": (6, audioop.alaw2lin), "mu": (7, audioop.ulaw2lin)}[law]
    codes = bytes(range(256))
    file = riff("RIFF", struct.pack("<HHIIHH", tag, 1, 16000, 16000, 1, 8), codes)
    return {"file": file, "values": (np.frombuffer(expand(codes, 2), "<i2") / 2**15).tolist()}


def tiff(pixels, dtype):
    return encoded(Image.fromarray(pixels.astype(dtype)), "TIFF")


def resized(pixels, size, box=None):
    """Pillow's bilinear filter, on floats so that nothing is rounded."""
    channels = [Image.fromarray(pixels[..., c].astype(np.float32)) for c in range(3)]
    resize = [
        c.resize(tuple(size), Image.Resampling.BILINEAR, box and tuple(box)) for c in channels
    ]
    return np.stack([np.asarray(channel) for channel in resize], axis=-1)


def normalization_metadata(mean, std):
    """A TFLITE_METADATA buffer whose first input has these NormalizationOptions."""
    builder = flatbuffers.Builder()

    def table(offsets, union_type=0):
        builder.StartObject(max(offsets) + 1)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        if union_type:
            builder.PrependUint8Slot(0, union_type, 0)
        return builder.EndObject()

    def list_of(offset):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()

    floats = [builder.CreateNumpyVector(np.float32(values)) for values in (mean, std)]
    unit = table({1: table(dict(enumerate(floats)))}, union_type=1)
    tensor = table({4: list_of(unit)})
    subgraph = table({2: list_of(tensor)})
    builder.Finish(table({3: list_of(subgraph)}), b"M001")
    return bytes(builder.Output())


def write_photos(folder, count, side):
    """A folder of JPEG files that all show one smooth random picture."""
    pixels = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    photo = encoded(Image.fromarray(pixels).resize((side, side)), "JPEG")
    Path(folder).mkdir(exist_ok=True)
    for index in range(count):
        Path(folder, f"{index}.jpg").write_bytes(photo)


def zip_members(file):
    """Each entry of the ZIP `file`, which is bytes or a path, once all checksums have held."""
    source = Path(file).open("rb") if isinstance(file, str) else io.BytesIO(file)  # noqa: SIM115
    with source, zipfile.ZipFile(source) as archive:
        if damaged := archive.testzip():
            raise ValueError(f"{damaged} is damaged")
        members = {}
        for entry in archive.infolist():
            source.seek(entry.header_offset + 14)
            checksum, _, _, name, extra = struct.unpack("<IIIHH", source.read(16))
            members[entry.filename] = {
                "start": entry.header_offset + 30 + name + extra,
                "size": entry.file_size,
                "isStored": entry.compress_type == zipfile.ZIP_STORED,
                "headerHasChecksum": checksum == entry.CRC,
            }
        return members
