"""Language models: LiteRT-LM and its builder, and decoders stepped on the official runtime."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from litert_lm_builder import litertlm_builder as official

from judges import container, gpu, litert

sys.path.append(os.environ["BITPRESS_LANGUAGE"])
import litert_lm

MAIN, EMBEDDER = official.TfLiteModelType.PREFILL_DECODE, official.TfLiteModelType.EMBEDDER


def stored(folder, name, contents):
    """The path of `contents`, which is a path already or the file's bytes."""
    if isinstance(contents, str):
        return contents
    Path(folder, name).write_bytes(contents)
    return str(Path(folder, name))


def pack(
    model,
    context,
    stopId,
    *,
    tokenizer=None,
    embedder=None,
    perLayerEmbedder=None,
    executor=None,
    startId=None,
    template="",
    output=None,
):
    """A container's bytes, unless it goes to the path `output`. A text tokenizer is JSON."""
    metadata = f"max_num_tokens: {context} stop_tokens {{ token_ids {{ ids: {stopId} }} }}"
    metadata += " llm_model_type { generic_model {} } " + template
    if startId is not None:
        metadata += f" start_token {{ token_ids {{ ids: {startId} }} }}"
    builder = official.LitertLmFileBuilder()
    builder.add_system_metadata(official.Metadata("author", "a test", official.DType.STRING))
    with tempfile.TemporaryDirectory() as folder:
        builder.add_llm_metadata(stored(folder, "metadata.pbtext", metadata.encode()))
        if executor:
            builder.add_executor_metadata(stored(folder, "executor.pbtext", executor.encode()))
        if isinstance(tokenizer, str):
            builder.add_hf_tokenizer(stored(folder, "tokenizer.json", tokenizer.encode()))
        elif tokenizer:
            builder.add_sentencepiece_tokenizer(stored(folder, "tokenizer.model", tokenizer))
        builder.add_tflite_model(stored(folder, "model.tflite", model), MAIN)
        if embedder:
            builder.add_tflite_model(stored(folder, "embedder.tflite", embedder), EMBEDDER)
        if perLayerEmbedder:
            table = stored(folder, "per_layer.tflite", perLayerEmbedder)
            builder.add_tflite_model(table, official.TfLiteModelType.PER_LAYER_EMBEDDER)
        path = Path(output or Path(folder, "model.litertlm"))
        with path.open("wb") as stream:
            builder.build(stream)
        return None if output else path.read_bytes()


def run(file: bytes | str, prompt: str, count: int, onGpu: bool = False) -> str:
    """LiteRT-LM's greedy continuation of `prompt`, as text. `file` is a container or its path."""
    if onGpu:
        gpu.load_driver()
    backend = litert_lm.Backend.GPU() if onGpu else litert_lm.Backend.CPU()
    greedy = litert_lm.SamplerConfig(top_k=1, top_p=1.0, temperature=1.0)
    with (
        tempfile.TemporaryDirectory() as folder,
        litert_lm.Engine(
            stored(folder, "model.litertlm", file), backend, cache_dir=folder
        ) as engine,
        engine.create_session(
            apply_prompt_template=False, sampler_config=greedy, max_output_tokens=count
        ) as session,
    ):
        session.run_prefill([prompt])
        return session.run_decode().texts[0]


def loss(file: bytes | str, prompt: str, target: str) -> float:
    """The negative logarithm of the probability that LiteRT-LM gives `target` after `prompt`.

    Its scoring drops the prompt's last token but one, though not from a recurrent state. So that
    token should be padding.
    """
    with (
        tempfile.TemporaryDirectory() as folder,
        litert_lm.Engine(stored(folder, "model.litertlm", file), cache_dir=folder) as engine,
        engine.create_session(apply_prompt_template=False) as session,
    ):
        session.run_prefill([prompt])
        return -sum(session.run_text_scoring([target]).token_scores[0])


class Decoder:
    """Steps the `decode` signature of a .tflite file or a container, a token at a time."""

    def __init__(self, file, kernels):
        models = {MAIN.value: file}
        if file[:8] == b"LITERTLM":
            sections = container.read(file)["sections"]
            models = {section["items"].get("model_type"): section["bytes"] for section in sections}
        self.decode = litert.load(models[MAIN.value], kernels).get_signature_runner("decode")
        self.ports = self.decode.get_input_details()
        if "embeddings" in self.ports:
            self.embed = litert.load(models[EMBEDDER.value], kernels).get_signature_runner()
        self.restart()

    def restart(self):
        self.inputs = {name: np.zeros(p["shape"], p["dtype"]) for name, p in self.ports.items()}
        self.inputs["mask"][...] = -np.inf
        self.position = 0

    def step(self, token):
        """The logarithms of the next token's probabilities."""
        if "tokens" in self.inputs:
            self.inputs["tokens"][...] = token
        else:
            self.inputs.update(self.embed(token_ids=np.int32([[token]])))
        self.inputs["input_pos"][...] = self.position
        self.inputs["mask"][..., self.position] = 0
        self.position += 1
        outputs = self.decode(**self.inputs)
        logits = outputs.pop("logits").ravel().astype(np.float64)
        self.inputs.update(outputs)
        return logits - np.logaddexp.reduce(logits)

    def read(self, tokens):
        self.restart()
        return np.array([self.step(token) for token in tokens])


def compare(reference, quantized, windows, kernels="xnnpack"):
    """Means over each position that has a next token. `confidence` is the reference's top share."""
    expected, actual = (
        np.concatenate([decoder.read(window[:-1]) for window in windows])
        for decoder in (Decoder(reference, kernels), Decoder(quantized, kernels))
    )
    following = np.concatenate([window[1:] for window in windows])
    chosen = np.arange(len(following)), following
    return {
        "kl": (np.exp(expected) * (expected - actual)).sum(axis=1).mean(),
        "agreement": (expected.argmax(axis=1) == actual.argmax(axis=1)).mean(),
        "perplexity": {
            "reference": np.exp(-expected[chosen].mean()),
            "quantized": np.exp(-actual[chosen].mean()),
        },
        "confidence": np.exp(expected.max(axis=1)).mean(),
    }


def greedy(model, prompt, count, kernels="xnnpack"):
    """The `count` likeliest ids, one after the other, that follow the ids of `prompt`."""
    decoder = Decoder(model, kernels)
    ids = [decoder.read(prompt)[-1].argmax()]
    while len(ids) < count:
        ids.append(decoder.step(ids[-1]).argmax())
    return ids


def decode_speed(path, count):
    """LiteRT-LM's tokens a second for the container at `path`, on one thread."""
    with tempfile.TemporaryDirectory() as folder:
        benchmark = litert_lm.Benchmark(
            path,
            litert_lm.Backend.CPU(thread_count=1),
            prefill_tokens=64,
            decode_tokens=count,
            cache_dir=folder,
        )
        return benchmark.run().last_decode_tokens_per_second


def answer(path, question, count):
    """The reply of the chat model at `path`, through its own prompt template."""
    greedy = litert_lm.SamplerConfig(top_k=1, top_p=1.0, temperature=1.0)
    with (
        tempfile.TemporaryDirectory() as folder,
        litert_lm.Engine(path, cache_dir=folder) as engine,
        engine.create_session(sampler_config=greedy, max_output_tokens=count) as session,
    ):
        session.run_prefill([question])
        return session.run_decode().texts[0]
