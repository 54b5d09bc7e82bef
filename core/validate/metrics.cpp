#include "core/validate/metrics.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "core/model/decode.h"

namespace bitpress {
namespace {

constexpr double kSnrLimitDb = 200;
constexpr float kStandInForNonFinite = 1e9F;

double divergence_of(std::span<const float> reference, std::span<const float> candidate) {
  constexpr float kEpsilon = 1e-9F;
  double sum = 0;
  for (size_t index = 0; index < reference.size(); ++index) {
    const float p = reference[index];
    if (p <= 0) continue;
    const float ratio = (p + kEpsilon) / (std::max(candidate[index], 0.0F) + kEpsilon);
    sum += double{p} * std::log(std::clamp(ratio, 1e-37F, 1e38F));
  }
  return sum;
}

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

bool all_ordinary(std::span<const float> values) {
  uint32_t others = 0;
  for (const float value : values) others |= is_ordinary(value) ? 0 : 1;
  return others == 0;
}

}  // namespace

double snr_db(double signal, double noise) {
  if (noise <= 0) return kSnrLimitDb;
  if (signal <= 0) return -kSnrLimitDb;
  return std::clamp(10 * std::log10(signal / noise), -kSnrLimitDb, kSnrLimitDb);
}

void read_real(const Model& model, TensorRef ref, const Value& value, std::vector<float>& real) {
  if (value.type == TensorType::Float32) {
    real.assign(value.as<float>().begin(), value.as<float>().end());
    return;
  }
  real.resize(value.elements);
  Dequantizer(model, ref, value.shape).decode(value.view(), 0, real);
}

bool loses_finiteness(std::span<const float> reference, std::span<const float> candidate) {
  if (all_ordinary(candidate)) return false;
  for (size_t index = 0; index < std::min(reference.size(), candidate.size()); ++index) {
    if (is_ordinary(reference[index]) && !std::isfinite(candidate[index])) return true;
  }
  return false;
}

void make_comparable(std::vector<float>& reference, std::vector<float>& candidate) {
  const size_t size = std::max(reference.size(), candidate.size());
  reference.resize(size);
  candidate.resize(size);
  if (all_ordinary(reference) && all_ordinary(candidate)) return;
  for (size_t index = 0; index < size; ++index) {
    if (!is_ordinary(reference[index])) {
      reference[index] = candidate[index] = 0;
    } else if (!is_ordinary(candidate[index])) {
      candidate[index] = candidate[index] < 0 ? -kStandInForNonFinite : kStandInForNonFinite;
    }
  }
}

Energy energy_of(std::span<const float> reference, std::span<const float> candidate) {
  Energy energy;
  for (size_t index = 0; index < reference.size(); ++index) {
    const double expected = reference[index];
    const double found = candidate[index];
    energy.signal += expected * expected;
    energy.candidate += found * found;
    energy.noise += (found - expected) * (found - expected);
  }
  return energy;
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
  divergence += divergence_of(reference, candidate);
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
