#pragma once

#include <vector>

#include "core/base/error.h"
#include "core/format/model/model.h"

namespace bitpress {

/// A model whose float ops read plain float32 constants, and what it took to get there.
struct Normalized {
  /// Compacted. Every tensor has a name of its own across all subgraphs, and there is a signature.
  /// Folded weights are computed when read, so they stream like any other.
  Model model;

  int half_weights = 0;       ///< float16 and bfloat16 constants folded.
  int sparse_weights = 0;     ///< Sparse constants filled out.
  int quantized_weights = 0;  ///< Integer weights of float ops folded.
  int moved_constants = 0;    ///< Those that were passed into a branch or a loop.
  int renamed_tensors = 0;
  bool added_signature = false;
  std::vector<Warning> warnings;

  bool changed() const {
    return half_weights + sparse_weights + quantized_weights + moved_constants + renamed_tensors >
               0 ||
           added_signature;
  }
};

/// Takes any model: ops that compute in integers stay as they are. The names it gives depend only
/// on the model, so statistics saved by name fit it again.
Normalized normalize(Model model);

/// The naming step alone. Inputs and outputs are the first to keep theirs. Returns how many
/// changed.
int give_unique_names(Model& model);

enum class Precision : uint8_t {
  Float,             ///< Its weights may be float16 or sparse.
  QuantizedWeights,  ///< Float activations with some integer weights: dynamic or weight-only.
  Mixed,             ///< Some ops compute on quantized activations, and some weights are float.
  Quantized,         ///< Activations are quantized, and no float weight is left.
};

Precision precision_of(const Model& model);

/// Fails as ErrorKind::Unchanged, saying so plainly, for Precision::Quantized.
void refuse_if_quantized(const Model& model);

}  // namespace bitpress
