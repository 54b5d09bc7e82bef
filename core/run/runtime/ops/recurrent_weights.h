#pragma once

// What the recurrent ops share: weights that multiply one vector at a time, and the time loop.

#include <cstdint>
#include <span>
#include <vector>

#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {

/// An optional input as real values: float32, or the 8-bit weights of a hybrid op.
class RealWeights {
 public:
  RealWeights() = default;

  /// Refuses another shape.
  RealWeights(OpContext& context, int position, const Shape& shape);

  bool is_present() const { return position_ >= 0; }

  /// Call at the start of each run.
  void load(OpContext& op);

  std::span<const float> values() const { return values_; }

  /// sums += weights * vector. With 8-bit weights the vector is first rounded to 8 bits of its own
  /// range, as LiteRT's hybrid kernels do.
  void multiply_add(std::span<const float> vector, std::span<float> sums);

 private:
  int position_ = -1;
  bool is_hybrid_ = false;
  bool rounds_asymmetrically_ = false;
  KernelPath path_ = KernelPath::Fast;
  std::span<const float> values_;
  std::vector<float> dequantized_;
  std::vector<float> rounded_;
};

/// The sum of weight * (code - zero_point), wrapping around as 32-bit sums do in LiteRT.
template <class Weight, class Code>
int32_t integer_dot_product(const Weight* weights, std::span<const Code> codes,
                            int32_t zero_point = 0) {
  uint32_t sum = 0;
  for (size_t i = 0; i < codes.size(); ++i)
    sum += static_cast<uint32_t>(weights[i] * (codes[i] - zero_point));
  return static_cast<int32_t>(sum);
}

inline int32_t wrapping_add(int32_t a, int32_t b) {
  return static_cast<int32_t>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
}

void apply_activation(Activation activation, std::span<float> values, KernelPath path);

/// The axes of an input of shape [batches, width], [batches, steps, width] or, where the op's
/// option time_major is set, [steps, batches, width].
struct Sequence {
  explicit Sequence(OpContext& context);

  /// Which row of the input, and of the output, a step is.
  size_t row(size_t step, size_t batch) const {
    return is_time_major ? step * batches + batch : batch * steps + step;
  }

  bool is_time_major = false;
  int32_t steps = 1;
  int32_t batches = 0;
  int32_t width = 0;
};

/// Checks a variable's type and size.
void require_state(OpContext& context, int position, TensorType type, int64_t elements);

/// Gives the output the input's shape, with another last extent.
void resize_rows(OpContext& context, int32_t width);

}  // namespace bitpress::op_kernels
