#pragma once

// Convolutions and matrix products of every kind, in float and in integers.

#include <cstdint>
#include <memory>

#include "core/base/range.h"
#include "core/run/kernels/output_stage.h"
#include "core/run/kernels/staging.h"
#include "core/run/kernels/window.h"

namespace bitpress::kernels {

/// A convolution planned for one shape. After it is made, nothing allocates. Inputs and weights
/// need Memory::kSlackBytes after them. Several threads may call `run` at once.
class Convolver {
 public:
  virtual ~Convolver() = default;

  /// Floats, or for an input of codes int16 less the zero point. `bias` is null, or for floats.
  virtual void set_weights(const void* weights, const float* bias) = 0;

  /// Whether `run` reads what `set_weights` was given, rather than a packed copy.
  virtual bool borrows_weights() const = 0;

  /// Clamps to `limits`. With `finds_range`, gives the output's extremes.
  virtual Range run(const float* input, Range limits, bool finds_range, float* output) const = 0;

  /// For an input of codes.
  virtual void run(const void* input, const OutputStage& stage, void* output) const = 0;
};

std::unique_ptr<Convolver> make_convolver(const Convolution& shape, const InputFormat& format);
std::unique_ptr<Convolver> make_convolver_reference(const Convolution& shape,
                                                    const InputFormat& format);

}  // namespace bitpress::kernels
