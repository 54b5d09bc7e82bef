#include "core/run/kernels/output_stage.h"

#include <cmath>
#include <utility>

#include "core/run/kernels/rounding.h"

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

template <class Code, bool kIsNudged>
[[gnu::noinline]] void Requantizer::finish_columns(const SumBlock& block, size_t first,
                                                   Code* output) const {
  const CodeRounder rounder(output_);
  const Signs signs;
  const F32x4 relative_error = opaque(kRelativeError);
  const Estimate* const estimate = &estimates_[(block.first_channel + first) / 4];
  const std::array factors{simd::load(&estimate[0].factors), simd::load(&estimate[1].factors)};
  const std::array offsets{simd::load(&estimate[0].offsets), simd::load(&estimate[1].offsets)};
  const F32x4 negative_margin = simd::max(simd::load(&estimate[0].negative_margins),
                                          simd::load(&estimate[1].negative_margins));
  const size_t count = block.channels - first;
  const size_t stride = block.stride;
  const std::span<const uint32_t> pixels = block.pixels;
  const int32_t* sums = block.sums + first;
  Code* const to = output + block.first_channel + first;

  NearTies::Notes notes;
  NearTies near_ties(notes);
  const auto round_eight = [&] [[gnu::always_inline]] (size_t row) {
    std::array<F32x4, 2> steps;
    std::array<F32x4, 2> excess;
    BITPRESS_UNROLL for (size_t half = 0; half < 2; ++half) {
      const F32x4 sum = simd::to_float(simd::load<I32x4>(sums + 4 * half) +
                                       simd::load<I32x4>(&estimate[half].addends));
      const F32x4 offset = kIsNudged ? signs.times_sign(offsets[half], sum) : offsets[half];
      steps[half] = rounder.clamp(simd::multiply_add(sum, factors[half], offset));
      excess[half] = rounder.excess(steps[half], negative_margin);
      if constexpr (sizeof(Code) == 2) {
        excess[half] = simd::multiply_add(signs.abs(steps[half]), relative_error, excess[half]);
      }
    }
    near_ties.check(row, excess);
    return rounder.codes(steps[0], steps[1]);
  };

  if (count >= 8) {
    BITPRESS_PLAIN_LOOP for (size_t row = 0; row != pixels.size(); ++row, sums += stride)
        store_codes(to + pixels[row], round_eight(row));
  } else {
    BITPRESS_PLAIN_LOOP for (size_t row = 0; row != pixels.size(); ++row, sums += stride)
        store_codes(to + pixels[row], round_eight(row), count);
  }
  near_ties.for_each(
      [&](size_t row, size_t lane) { finish_singly(block, row, first + lane, 1, output); });
}

void Requantizer::finish_block(const SumBlock& block, void* output) const {
  if (output_.type == CodeType::Int32 || block.first_channel % 4 != 0) {
    for (size_t row = 0; row < block.pixels.size(); ++row)
      finish_singly(block, row, 0, block.channels, output);
    return;
  }
  with_code_type(output_.type, [&]<class Code>(Code) {
    const auto finish = rounding_ == Rounding::Twice ? &Requantizer::finish_columns<Code, true>
                                                     : &Requantizer::finish_columns<Code, false>;
    for (size_t row = 0; row < block.pixels.size(); row += NearTies::kMostGroups) {
      const SumBlock part = block.rows(row, NearTies::kMostGroups);
      for (size_t first = 0; first < block.channels; first += 8)
        (this->*finish)(part, first, static_cast<Code*>(output));
    }
  });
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

template <size_t kVectors>
[[gnu::noinline]] void Rescaler::finish_columns(const SumBlock& block, size_t first,
                                                float input_scale, float* output) const {
  const F32x4 floor = simd::splat(limits_.min);
  const F32x4 ceiling = simd::splat(limits_.max);
  const size_t channel = block.first_channel + first;
  std::array<F32x4, kVectors> scales;
  std::array<F32x4, kVectors> bias;
  BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i) {
    scales[i] = input_scale * simd::load(&weight_scales_[channel + 4 * i]);
    bias[i] = simd::load(&bias_[channel + 4 * i]);
  }
  const size_t stride = block.stride;
  const int32_t* sums = block.sums + first;
  for (const uint32_t pixel : block.pixels) {
    float* to = output + channel + pixel;
    BITPRESS_UNROLL for (size_t i = 0; i < kVectors; ++i) {
      const F32x4 value = simd::to_float(simd::load<I32x4>(sums + 4 * i)) * scales[i] + bias[i];
      simd::store(to + 4 * i, simd::min(simd::max(value, floor), ceiling));
    }
    sums += stride;
  }
}

void Rescaler::finish_batch(const SumBlock& block, float input_scale, float* output) const {
  size_t first = 0;
  for (; first + 16 <= block.channels; first += 16)
    finish_columns<4>(block, first, input_scale, output);
  for (; first + 4 <= block.channels; first += 4)
    finish_columns<1>(block, first, input_scale, output);
  if (first == block.channels) return;
  for (size_t row = 0; row < block.pixels.size(); ++row)
    finish_singly(block, row, first, 3, output);
}

void Rescaler::finish_block(const SumBlock& block, void* output) const {
  for (size_t row = 0, rows = 0; row < block.pixels.size(); row += rows) {
    const size_t batch = block.pixels[row] / batch_elements_;
    const auto rest = block.pixels.subspan(row);
    rows = std::ranges::lower_bound(rest, (batch + 1) * batch_elements_) - rest.begin();
    finish_batch(block.rows(row, rows), input_scales_[batch], static_cast<float*>(output));
  }
}

}  // namespace bitpress::kernels
