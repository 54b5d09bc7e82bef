#pragma once

// From integer sums to outputs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/range.h"
#include "core/run/kernels/codes.h"
#include "core/run/kernels/fixed_point.h"

namespace bitpress::kernels {

/// A stage with wide sums takes a SumBlock only up to this magnitude, which leaves room for a bias.
inline constexpr int32_t kLargestUnwrappedSum = 3 << 29;

/// The sums of some adjacent channels, for some pixels. Each row may be read in whole eights.
struct SumBlock {
  const int32_t* sums = nullptr;
  size_t stride = 0;
  size_t first_channel = 0;
  size_t channels = 0;

  /// For each row, the index in the output of its pixel's channel 0. Batches come in order.
  std::span<const uint32_t> pixels;

  /// Up to `count` rows.
  SumBlock rows(size_t first, size_t count) const {
    return {sums + first * stride, stride, first_channel, channels,
            pixels.subspan(first, std::min(count, pixels.size() - first))};
  }
};

class OutputStage {
 public:
  virtual ~OutputStage() = default;

  /// Whether sums go on past 32 bits rather than wrap.
  virtual bool has_wide_sums() const = 0;

  /// The reference: one sum to the output's element `index`.
  virtual void finish_one(int64_t sum, size_t channel, void* output, size_t index) const = 0;

  /// The same results as finish_one.
  virtual void finish_block(const SumBlock& block, void* output) const = 0;

 protected:
  /// finish_block by way of finish_one, for up to `count` channels of one row.
  void finish_singly(const SumBlock& block, size_t row, size_t first, size_t count,
                     void* output) const;
};

/// LiteRT's reference kernels scale a sum in three ways.
enum class Rounding : uint8_t {
  Twice,          ///< `requantize`: convolutions with 32-bit sums.
  ShortMantissa,  ///< `requantize_wide`: convolutions with 64-bit sums.
  Real,           ///< In double precision, ties away from zero: FULLY_CONNECTED.
};

/// Adds a bias and scales to codes. The vector form estimates in float, and goes back to the exact
/// arithmetic wherever the estimate is too near a tie to be sure.
class Requantizer final : public OutputStage {
 public:
  /// One scale a channel.
  Requantizer(const CodeFormat& output, Rounding rounding, bool has_wide_sums,
              std::vector<double> scales);

  /// One value a channel. Zero until set.
  void set_bias(std::span<const int64_t> bias);

  bool has_wide_sums() const override { return has_wide_sums_; }
  void finish_one(int64_t sum, size_t channel, void* output, size_t index) const override;
  void finish_block(const SumBlock& block, void* output) const override;

 private:
  /// Up to eight channels of every row, so that their factors stay in registers.
  template <class Code, bool kIsNudged>
  void finish_columns(const SumBlock& block, size_t first, Code* output) const;

  CodeFormat output_;
  Rounding rounding_;
  bool has_wide_sums_;
  std::vector<double> scales_;
  std::vector<Multiplier> multipliers_;
  std::vector<int64_t> bias_;

  /// For four channels: steps = (sum + addend) * factor + offset, which rounds to the right code
  /// unless the square of its rounding error passes the margin.
  struct alignas(16) Estimate {
    std::array<int32_t, 4> addends;
    std::array<float, 4> factors;
    std::array<float, 4> offsets;
    std::array<float, 4> negative_margins;
  };
  std::vector<Estimate> estimates_;
};

/// The end of a dynamic-range op: sum * input scale * weight scale + bias, as float.
class Rescaler final : public OutputStage {
 public:
  Rescaler(std::vector<float> weight_scales, size_t batches, size_t batch_elements, Range limits);

  /// One value a channel. Zero until set.
  void set_bias(const float* bias);
  void set_input_scale(size_t batch, float scale) { input_scales_[batch] = scale; }

  bool has_wide_sums() const override { return false; }
  void finish_one(int64_t sum, size_t channel, void* output, size_t index) const override;
  void finish_block(const SumBlock& block, void* output) const override;

 private:
  template <size_t kVectors>
  void finish_columns(const SumBlock& block, size_t first, float input_scale, float* output) const;
  void finish_batch(const SumBlock& block, float input_scale, float* output) const;

  std::vector<float> weight_scales_;
  std::vector<float> bias_;
  std::vector<float> input_scales_;
  size_t batch_elements_;
  Range limits_;
};

}  // namespace bitpress::kernels
