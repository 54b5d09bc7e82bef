"""Calibration and validation figures, by NumPy on the official runtime's tensors."""

import numpy as np

from judges import litert


def real_tensors(model, samples, names):
    """For each name, the tensor's real values stacked over the samples."""
    runtime = litert.load(model, "reference", keep_tensors=True)
    details = {detail["name"]: detail for detail in runtime.get_tensor_details()}
    found = {name: [] for name in names}
    for sample in samples:
        litert.invoke(runtime, sample)
        for name in names:
            stored = runtime.get_tensor(details[name]["index"])
            found[name].append(litert.to_real(stored, details[name]).ravel())
    return {name: np.stack(rows).astype(np.float64) for name, rows in found.items()}


def percentiles(model, samples, name, percents):
    values = real_tensors(model, samples, [name])[name]
    return [float(value) for value in np.percentile(values, percents)]


def metrics_of(expected, actual):
    p, q = np.maximum(expected, 0), np.maximum(actual, 0)
    norms = np.linalg.norm(expected, axis=1) * np.linalg.norm(actual, axis=1)
    ratios = np.abs(actual - expected) / (np.abs(expected) + 1e-6)
    figures = {
        "mse": np.mean((actual - expected) ** 2),
        "snrDb": 10 * np.log10(np.sum(expected**2) / np.sum((actual - expected) ** 2)),
        "cosineSimilarity": np.mean(np.sum(expected * actual, axis=1) / norms),
        "klDivergence": np.mean(np.sum(p * np.log((p + 1e-9) / (q + 1e-9)), axis=1)),
        "medianDiffRatio": np.mean(np.median(ratios, axis=1)),
    }
    return {key: float(value) for key, value in figures.items()}


def metrics(model, quantized, samples, names):
    expected = real_tensors(model, samples, names)
    actual = real_tensors(quantized, samples, names)
    return {name: metrics_of(expected[name], actual[name]) for name in names}


def output_snr_db(model, quantized, samples):
    """For each output, under XNNPACK."""
    expected, actual = (zip(*litert.run(m, samples), strict=True) for m in (model, quantized))
    figures = []
    for reference, found in zip(expected, actual, strict=True):
        signal = sum(np.sum(r.astype(np.float64) ** 2) for r in reference)
        noise = sum(np.sum((r - f) ** 2) for r, f in zip(reference, found, strict=True))
        figures.append(float(10 * np.log10(signal / max(noise, 1e-30))))
    return figures
