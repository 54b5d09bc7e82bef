#include "core/kernels/output_stage.h"

#include <cmath>
#include <utility>

#include "core/kernels/rounding.h"

namespace bitpress::kernels {

void OutputStage::finish_singly(const SumBlock& block, size_t row, size_t first, size_t count,
                                void* output) const {
  for (size_t i = first; i < std::min(first + count, block.channels); ++i) {
    const size_t channel = block.first_channel + i;
    finish_one(block.sums[row * block.stride + i], channel, output, block.pixels[row] + channel);
  }
}

Requantizer::Requantizer(const CodeFormat& output, Rounding rounding, bool has_wide_sums,
                         std::vector<double> scales)
    : output_(output),
      rounding_(rounding),
      has_wide_sums_(has_wide_sums),
      scales_(std::move(scales)),
      bias_(scales_.size()) {
  for (const double scale : scales_) multipliers_.push_back(quantize_multiplier(scale));
  estimates_.resize(scales_.size() / 4 + 2, {.negative_margins = {-1, -1, -1, -1}});
  set_bias(bias_);
}

void Requantizer::set_bias(std::span<const int64_t> bias) {
  for (size_t channel = 0; channel < bias_.size(); ++channel) {
    bias_[channel] = bias[channel];
    const Multiplier multiplier = multipliers_[channel];
    Estimate& estimate = estimates_[channel / 4];
    const size_t lane = channel % 4;
    double factor = scales_[channel];
    double offset = 0;
    estimate.addends[lane] = 0;
    if (rounding_ == Rounding::ShortMantissa) {
      factor = std::ldexp(short_mantissa(multiplier), multiplier.shift - 15);
    }
    // An offset costs precision where the sum cancels it, so it is only for what would not fit.
    if (has_wide_sums_ &&
        std::abs(static_cast<double>(bias[channel])) > INT32_MAX - kLargestUnwrappedSum) {
      offset = static_cast<double>(bias[channel]) * factor;
    } else {
      estimate.addends[lane] = static_cast<int32_t>(bias[channel]);
    }
    if (rounding_ == Rounding::Twice) offset = rounding_nudge(multiplier);

    estimate.factors[lane] = static_cast<float>(factor);
    estimate.offsets[lane] = static_cast<float>(offset);

    // The error that grows with the steps is bounded here for 8 bits, and as they come for 16.
    const double error =
        (std::abs(offset) + (output_.type == CodeType::Int16 ? 1 : 257)) * kRelativeError;
    // Past this shift the exact arithmetic can wrap, which no estimate follows.
    const bool may_wrap = multiplier.shift > 4;
    estimate.negative_margins[lane] = may_wrap ? 1 : static_cast<float>(error - 0.25);
  }
}

void Requantizer::finish_one(int64_t sum, size_t channel, void* output, size_t index) const {
  sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + static_cast<uint64_t>(bias_[channel]));
  if (!has_wide_sums_) sum = static_cast<int32_t>(sum);
  int64_t steps = 0;
  if (rounding_ == Rounding::Twice) {
    steps = requantize(static_cast<int32_t>(sum), multipliers_[channel]);
  } else if (rounding_ == Rounding::ShortMantissa) {
    steps = requantize_wide(sum, multipliers_[channel]);
  } else {
    steps = static_cast<int64_t>(
        std::clamp(std::round(static_cast<double>(sum) * scales_[channel]), -0x1p32, 0x1p32));
  }
  write_code(output_.type, output, index, output_.code_at(steps));
}

template <class Code>
[[gnu::noinline]] void Requantizer::finish_codes(const SumBlock& block, Code* output) const {
  const CodeRounder rounder(output_);
  const I32x4 sign_mask = splat_integer(rounding_ == Rounding::Twice ? INT32_MIN : 0);
  const Signs signs;
  const F32x4 relative_error = opaque(kRelativeError);
  const size_t channels = block.channels;
  const size_t stride = block.stride;
  const int32_t* const first_sum = block.sums;
  const Estimate* const first_estimate = &estimates_[block.first_channel / 4];
  Code* const first_output = output + block.first_channel;
  const std::span<const uint32_t> pixels = block.pixels;

  Doubts::Notes notes;
  Doubts doubts(notes);
  const auto round_eight = [&] [[gnu::always_inline]] (const int32_t* sums,
                                                       const Estimate* estimate, size_t index) {
    std::array<F32x4, 2> steps;
    std::array<F32x4, 2> excess;
    BITPRESS_UNROLL for (size_t half = 0; half < 2; ++half) {
      const Estimate& e = estimate[half];
      const I32x4 sum = simd::load<I32x4>(sums + 4 * half) + simd::load<I32x4>(&e.addends);
      const auto offset = simd::bits_as<F32x4>(simd::load<I32x4>(&e.offsets) ^ (sum & sign_mask));
      steps[half] =
          rounder.clamp(simd::multiply_add(simd::to_float(sum), simd::load(&e.factors), offset));
      excess[half] = rounder.excess(steps[half], simd::load(&e.negative_margins));
      if constexpr (sizeof(Code) == 2) {
        excess[half] = simd::multiply_add(signs.abs(steps[half]), relative_error, excess[half]);
      }
    }
    doubts.check(index, excess);
    return rounder.codes(steps[0], steps[1]);
  };

  // A group's index is its row and its place in the row, a byte each.
  for (size_t row = 0; row < pixels.size(); ++row) {
    const int32_t* sums = first_sum + row * stride;
    const Estimate* estimate = first_estimate;
    Code* to = first_output + pixels[row];
    size_t index = row << 8;
    BITPRESS_PLAIN_LOOP for (const size_t end = index + channels / 8; index != end; ++index) {
      store_codes(to, round_eight(sums, estimate, index));
      sums += 8;
      estimate += 2;
      to += 8;
    }
    if (channels % 8 != 0) store_codes(to, round_eight(sums, estimate, index), channels % 8);
  }
  doubts.for_each([&](size_t index, size_t lane) {
    finish_singly(block, index >> 8, (index & 0xFF) * 8 + lane, 1, output);
  });
}

void Requantizer::finish_block(const SumBlock& block, void* output) const {
  if (output_.type == CodeType::Int32 || block.first_channel % 4 != 0) {
    for (size_t row = 0; row < block.pixels.size(); ++row)
      finish_singly(block, row, 0, block.channels, output);
    return;
  }
  for (size_t first = 0; first < block.channels; first += 8 * Doubts::kMostGroups) {
    const size_t channels = std::min(8 * Doubts::kMostGroups, block.channels - first);
    const size_t rows = Doubts::kMostGroups / ((channels + 7) / 8);
    for (size_t row = 0; row < block.pixels.size(); row += rows) {
      const SumBlock part{block.sums + row * block.stride + first, block.stride,
                          block.first_channel + first, channels,
                          block.pixels.subspan(row, std::min(rows, block.pixels.size() - row))};
      with_code_type(output_.type,
                     [&]<class Code>(Code) { finish_codes(part, static_cast<Code*>(output)); });
    }
  }
}

Rescaler::Rescaler(std::vector<float> weight_scales, size_t batches, size_t batch_elements,
                   Range limits)
    : weight_scales_(std::move(weight_scales)),
      bias_(weight_scales_.size()),
      input_scales_(batches),
      batch_elements_(batch_elements),
      limits_(limits) {}

void Rescaler::set_bias(const float* bias) { std::copy_n(bias, bias_.size(), bias_.begin()); }

void Rescaler::finish_one(int64_t sum, size_t channel, void* output, size_t index) const {
  const float scale = input_scales_[index / batch_elements_] * weight_scales_[channel];
  const float value = static_cast<float>(static_cast<int32_t>(sum)) * scale + bias_[channel];
  static_cast<float*>(output)[index] = clamp_keeping_nan(value, limits_);
}

[[gnu::noinline]] void Rescaler::finish_block(const SumBlock& block, void* output) const {
  const F32x4 floor = simd::splat(limits_.min);
  const F32x4 ceiling = simd::splat(limits_.max);
  const float* weight_scales = &weight_scales_[block.first_channel];
  const float* bias = &bias_[block.first_channel];
  const size_t whole = block.channels - block.channels % 4;
  for (size_t row = 0; row < block.pixels.size(); ++row) {
    const int32_t* sums = block.sums + row * block.stride;
    const float input_scale = input_scales_[block.pixels[row] / batch_elements_];
    float* to = static_cast<float*>(output) + block.pixels[row] + block.first_channel;
    for (size_t i = 0; i < whole; i += 4) {
      const F32x4 scale = input_scale * simd::load(weight_scales + i);
      const F32x4 value =
          simd::to_float(simd::load<I32x4>(sums + i)) * scale + simd::load(bias + i);
      simd::store(to + i, simd::min(simd::max(value, floor), ceiling));
    }
    if (whole < block.channels) finish_singly(block, row, whole, 3, output);
  }
}

}  // namespace bitpress::kernels
