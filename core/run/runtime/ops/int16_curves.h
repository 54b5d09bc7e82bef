#pragma once

// LiteRT computes int16 curves by interpolating in short tables, which is many codes off the exact
// value where a curve bends. To predict a model's error we must be off in the same way.

#include <array>
#include <cstdint>
#include <functional>

#include "core/run/runtime/ops/numbers.h"

namespace bitpress::op_kernels {

/// Any function, as 512 straight pieces over the input's whole range.
class Int16Table {
 public:
  Int16Table(Affine input, float output_scale, const std::function<float(float)>& function);

  int16_t operator()(int16_t code) const {
    const int piece = (code + 32768) >> 7;
    const auto rise = static_cast<int16_t>(knots_[piece + 1] - knots_[piece]);
    return static_cast<int16_t>(knots_[piece] + ((rise * (code & 127) + 64) >> 7));
  }

 private:
  std::array<int16_t, 513> knots_{};
};

/// LOGISTIC and TANH, with outputs of scale 2^-15. They share one table of the logistic curve.
class Int16Sigmoid {
 public:
  explicit Int16Sigmoid(double input_scale);

  int16_t logistic(int16_t code) const;
  int16_t tanh(int16_t code) const;

 private:
  /// The input in units of 1 / (3 * 4096).
  int64_t rescale(int16_t code) const;

  const std::array<uint16_t, 256>* knots_;
  int64_t multiplier_ = 0;
  int shift_ = 0;
};

}  // namespace bitpress::op_kernels
