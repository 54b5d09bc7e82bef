"""Whisper's features by NumPy, and plain greedy decoding on the official runtime."""

import re

import numpy as np

from .litert import load, to_real, to_stored
from .token_ids import tokenizers


def log_mel(sound, rate, window, hop, bands, frames):
    def hertz(mel):
        return np.where(mel < 15, mel * 200 / 3, 1000 * np.exp((mel - 15) * np.log(6.4) / 27))

    edges = hertz(np.linspace(0, 15 + np.log(8) * 27 / np.log(6.4), bands + 2))
    bins = np.fft.rfftfreq(window, 1 / rate)
    triangles = [np.interp(bins, edges[at : at + 3], [0, 1, 0]) for at in range(bands)]
    filters = np.array(triangles) * (2 / (edges[2:] - edges[:-2]))[:, None]
    sound = np.pad(sound.ravel().astype(np.float64), (0, frames * hop))[: frames * hop]
    padded = np.pad(sound, window // 2, "reflect")
    pieces = np.lib.stride_tricks.sliding_window_view(padded, window)[::hop][:frames]
    power = np.abs(np.fft.rfft(pieces * np.hanning(window + 1)[:-1])) ** 2
    mel = np.log10(np.maximum(filters @ power.T, 1e-10))
    return np.float32((np.maximum(mel, mel.max() - 8) + 4) / 4)


class Writer:
    """Runs the whole decoder for each token. It knows the ports of tests/support's two models."""

    def __init__(self, model, rules):
        self.runtime, self.rules = load(model, "builtin"), rules
        self.encode, self.decode = (
            self.runtime.get_signature_runner(key) for key in ("encode", "decode")
        )
        self.length = self.decode.get_output_details()["output_0"]["shape"][1]

    def call(self, runner, **inputs):
        ports = runner.get_input_details()
        stored = {name: to_stored(inputs[name], port) for name, port in ports.items()}
        return to_real(runner(**stored)["output_0"], runner.get_output_details()["output_0"])

    def start(self, inputs):
        first, self.mask = inputs[0], inputs[-1]
        self.states = self.call(
            self.encode, args_0=first, input_ids=first, attention_mask=self.mask
        )

    def logits(self, tokens):
        ids = np.int32([tokens + [0] * (self.length - len(tokens))])
        causal = np.where(np.tri(self.length, dtype=bool), 0, -np.inf).astype(np.float32)
        return self.call(
            self.decode,
            args_0=self.states,
            args_1=ids,
            args_2=causal[None, None],
            decoder_input_ids=ids,
            encoder_hidden_states=self.states,
            attention_mask=self.mask,
            decoder_attention_mask=np.int32([np.arange(self.length) < len(tokens)]),
        )[0, : len(tokens)].astype(np.float64)

    def prompt(self):
        tokens = []
        for choices in self.rules["prompt"]:
            tokens.append(choices[self.logits(tokens)[-1, choices].argmax() if tokens else 0])
        return tokens

    def log_probabilities(self, prompt, text):
        scores = self.logits(prompt + text)[len(prompt) - 1 :]
        scores[:, self.rules["suppressed"]] = -1e9
        scores[0, self.rules["stops"]] = -1e9
        return scores - np.logaddexp.reduce(scores, -1, keepdims=True)

    def write(self, prompt, most):
        text = []
        while len(text) < min(most, self.length - len(prompt)):
            best = int(self.log_probabilities(prompt, text)[-1].argmax())
            if best in self.rules["stops"]:
                break
            text.append(best)
        return text


def edit_distance(one, two):
    row = list(range(len(two) + 1))
    for i, word in enumerate(one, 1):
        last, row = row, [i]
        for j, other in enumerate(two, 1):
            row.append(min(last[j] + 1, row[-1] + 1, last[j - 1] + (word != other)))
    return row[-1]


def compare(original, quantized, samples, rules, tokenizer):
    """Both models' texts for each sample, the share of word errors, and the mean next-token KL."""
    before, after = Writer(original, rules), Writer(quantized, rules)
    spell = tokenizers.Tokenizer.from_str(tokenizer).decode
    texts, divergences, errors, count = [], [], 0, 0
    for inputs in samples:
        before.start(inputs)
        after.start(inputs)
        prompt = before.prompt()
        text = before.write(prompt, before.length)
        own = after.write(prompt, len(text) + max(len(text) // 2, 8))
        p, q = (writer.log_probabilities(prompt, text) for writer in (before, after))
        divergences.extend((np.exp(p) * (p - q)).sum(-1))
        texts.append({"reference": spell(text).strip(), "quantized": spell(own).strip()})
        expected, found = (re.findall(r"\w+", one) for one in texts[-1].values())
        errors, count = errors + edit_distance(expected, found), count + len(expected)
    return {"texts": texts, "wordErrors": min(errors / count, 1), "kl": np.mean(divergences)}
