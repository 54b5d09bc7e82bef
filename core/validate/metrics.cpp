#include "core/validate/metrics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/format/model/decode.h"
#include "core/run/kernels/convert.h"
#include "core/run/kernels/differences.h"
#include "core/run/runtime/compute/formats.h"
#include "core/run/runtime/ops/numbers.h"

namespace bitpress {
namespace {

constexpr double kSnrLimitDb = 200;
constexpr float kStandInForNonFinite = 1e9F;

/// Of values that are not negative, whose bits therefore sort as they do. Counting narrows the
/// field to a bin or two in two passes, which is several times quicker than selecting among all.
double median_of(std::span<float> values) {
  constexpr int kShift = 20;
  const auto bin_of = [](float value) { return std::bit_cast<uint32_t>(value) >> kShift; };
  size_t lower = (values.size() - 1) / 2;
  size_t upper = values.size() / 2;
  std::array<uint32_t, 1U << (31 - kShift)> counts{};
  for (const float value : values) ++counts[bin_of(value)];
  uint32_t first = 0;
  for (; counts[first] <= lower; ++first) {
    lower -= counts[first];
    upper -= counts[first];
  }
  uint32_t last = first;
  for (size_t held = counts[first]; held <= upper;) held += counts[++last];
  size_t kept = 0;
  for (const float value : values) {
    values[kept] = value;
    kept += bin_of(value) - first <= last - first ? 1 : 0;
  }
  const auto field = values.first(kept);
  std::ranges::nth_element(field, field.begin() + upper);
  const double above = field[upper];
  return lower == upper ? above : (above + std::ranges::max(field.first(upper))) / 2;
}

bool is_ordinary(float value) { return std::abs(value) < kSentinelMagnitude; }

/// As integers, magnitudes order with NaN last, and this loop vectorizes.
bool all_ordinary(std::span<const float> values) {
  int32_t largest = 0;
  for (const float value : values)
    largest = std::max(largest, std::bit_cast<int32_t>(value) & INT32_MAX);
  return largest < std::bit_cast<int32_t>(kSentinelMagnitude);
}

}  // namespace

double snr_db(double signal, double noise) {
  if (noise <= 0) return kSnrLimitDb;
  if (signal <= 0) return -kSnrLimitDb;
  return std::clamp(10 * std::log10(signal / noise), -kSnrLimitDb, kSnrLimitDb);
}

bool has_plain_codes(const Value& value) {
  const Quantization& quantization = value.quantization();
  return op_kernels::is_quantized(value) && quantization.scales.size() == 1 &&
         quantization.zero_points.size() == 1 && std::isnormal(quantization.scales[0]) &&
         quantization.scales[0] > 0 && quantization.zero_points[0] >= lowest_code(value.type) &&
         quantization.zero_points[0] <= highest_code(value.type);
}

void read_real(const Model& model, TensorRef ref, const Value& value, std::vector<float>& real) {
  if (value.type == TensorType::Float32) {
    real.assign(value.as<float>().begin(), value.as<float>().end());
    return;
  }
  real.resize(value.elements);
  if (has_plain_codes(value))
    return kernels::dequantize(value.bytes, op_kernels::format_of(value), real);
  Dequantizer(model, ref, value.shape).decode(value.view(), 0, real);
}

bool loses_finiteness(std::span<const float> reference, std::span<const float> candidate) {
  if (all_ordinary(candidate)) return false;
  for (size_t index = 0; index < std::min(reference.size(), candidate.size()); ++index) {
    if (is_ordinary(reference[index]) && !std::isfinite(candidate[index])) return true;
  }
  return false;
}

bool are_comparable(std::span<const float> reference, std::span<const float> candidate) {
  return reference.size() == candidate.size() && all_ordinary(reference) && all_ordinary(candidate);
}

void make_comparable(std::vector<float>& reference, std::vector<float>& candidate) {
  if (are_comparable(reference, candidate)) return;
  const size_t size = std::max(reference.size(), candidate.size());
  reference.resize(size);
  candidate.resize(size);
  for (size_t index = 0; index < size; ++index) {
    if (!is_ordinary(reference[index])) {
      reference[index] = candidate[index] = 0;
    } else if (!is_ordinary(candidate[index])) {
      candidate[index] = candidate[index] < 0 ? -kStandInForNonFinite : kStandInForNonFinite;
    }
  }
}

Energy energy_of(std::span<const float> reference, std::span<const float> candidate) {
  const kernels::SquareSums sums = kernels::sum_squares(reference, candidate);
  return {.signal = sums.a, .noise = sums.difference, .candidate = sums.b};
}

double cosine_of(const Energy& energy) {
  if (energy.signal == 0 || energy.candidate == 0) return energy.signal == energy.candidate ? 1 : 0;
  const double product = (energy.signal + energy.candidate - energy.noise) / 2;
  return std::clamp(product / (std::sqrt(energy.signal) * std::sqrt(energy.candidate)), -1.0, 1.0);
}

Energy MetricSums::add(std::span<const float> reference, std::span<float> candidate) {
  if (reference.empty()) return {};
  const Energy energy = energy_of(reference, candidate);
  comparisons += 1;
  elements += static_cast<double>(reference.size());
  signal += energy.signal;
  noise += energy.noise;
  cosine += cosine_of(energy);
  divergence += kernels::sum_divergence(reference, candidate);
  for (size_t index = 0; index < reference.size(); ++index) {
    const float difference = std::abs(candidate[index] - reference[index]);
    candidate[index] = std::min(difference / (std::abs(reference[index]) + 1e-6F), 1e38F);
  }
  median_ratio += median_of(candidate);
  return energy;
}

Metrics MetricSums::metrics() const {
  if (comparisons == 0) return {.snr_db = kSnrLimitDb};
  return {.mse = noise / elements,
          .snr_db = bitpress::snr_db(signal, noise),
          .cosine_similarity = cosine / comparisons,
          .kl_divergence = divergence / comparisons,
          .median_diff_ratio = median_ratio / comparisons};
}

}  // namespace bitpress
