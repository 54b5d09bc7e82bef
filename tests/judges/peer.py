"""AI Edge Quantizer. Recipes are names or rules, and statistics the text of a saved file."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from ai_edge_quantizer import calibrator, qtyping, quantizer, recipe_manager
from ai_edge_quantizer.utils import calibration_utils, constrained_ops_utils, recipe_utils

from judges import litert


@contextmanager
def scratch_file():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder, "file")


def contents(model):
    return Path(model).read_bytes() if isinstance(model, str) else model


def manager_of(recipe):
    manager = recipe_manager.RecipeManager()
    rules = recipe_utils.resolve_recipe(recipe) if isinstance(recipe, str) else recipe
    manager.load_quantization_recipe(rules)
    return manager


def named_recipes():
    """Every recipe that the peer knows by name."""
    recipe_utils.resolve_recipe("static_wi8_ai8")
    return {name: make() for name, make in recipe_utils._NAMED_RECIPES.items()}


def refusals(recipes):
    """For each recipe, why the peer does not load it, or None."""
    reasons = []
    for recipe in recipes:
        try:
            manager_of(recipe)
            reasons.append(None)
        except (ValueError, KeyError, TypeError) as error:
            reasons.append(repr(error))
    return reasons


def winning_rules(recipes, ops):
    """For each recipe and [operation, scope], the `min_weight_elements` of the rule that wins."""
    return [
        [manager.get_quantization_configs(*op)[1].min_weight_elements for op in ops]
        for manager in map(manager_of, recipes)
    ]


def operations():
    return [name.value for name in qtyping.TFLOperationName]


def ops_with_constraint(constraint):
    kind = constrained_ops_utils.common_utils.OpQuantConstraint[constraint]
    return [name.value for name in constrained_ops_utils.get_constrained_op_list(kind)]


def random_input(random, port, high):
    """Floats are positive, for roots and divisors. Short lists of integers are axes or sizes."""
    is_open = (port["shape_signature"] == -1).all()
    shape = np.full_like(port["shape"], 3) if is_open else port["shape"]
    if port["dtype"] == np.float32:
        return random.uniform(0.1, high, shape).astype(np.float32)
    lowest, limit = (0, int(high**4) + 1) if np.prod(shape) > 16 else (1, 2)
    return random.integers(lowest, limit, shape).astype(port["dtype"])


def random_samples(model, count):
    """By signature, with a different range for each input."""
    random = np.random.default_rng(0)
    runtime = litert.load(model)
    samples = {}
    for key in runtime.get_signature_list():
        ports = runtime.get_signature_runner(key).get_input_details()
        highs = {name: random.uniform(1, 2) for name in ports}
        samples[key] = [
            {name: random_input(random, port, highs[name]) for name, port in ports.items()}
            for _ in range(count)
        ]
    return samples


def calibrate(model, recipe="static_wi8_ai8", samples=None, resume=None):
    """`samples` maps signature keys to lists of inputs by name."""
    session = calibrator.Calibrator(contents(model), num_threads=1)
    with scratch_file() as path:
        if resume:
            path.write_text(resume)
            session.load_model_qsvs(str(path))
        session.calibrate(samples or random_samples(model, 4), manager_of(recipe))
        session.save_calibration_result(str(path))
        return path.read_text()


def load_statistics(text):
    """With the peer's loader, and back in the float32 arrays that its calibration gives."""
    with scratch_file() as path:
        path.write_text(text)
        tensors, _ = calibration_utils.load_calibration_results(str(path))
    for entry in tensors.values():
        for key in entry.keys() & {"min", "max", "hessian", "mu2"}:
            entry[key] = np.asarray(entry[key], np.float32)
    return tensors


def quantize(model, recipe, statistics=None):
    result = quantizer.Quantizer(contents(model), recipe).quantize(
        statistics and load_statistics(statistics),
        enable_progress_bar=False,
        enable_progress_report=False,
    )
    return bytes(result.quantized_model)


def align(model, statistics, ports):
    """The union that aligning gives."""
    aligner = calibration_utils.CalibrationQsvAlignmentUtils(contents(model))
    return [end.item() for end in aligner.align_quant_stats(load_statistics(statistics), ports)]
