#include "core/quantize/weights/scales.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/base/half.h"
#include "core/base/simd.h"

namespace bitpress {
namespace {

using simd::F32x4;
using simd::I32x4;

constexpr float kSmallestBound = 1e-9F;
constexpr float kLargestBlockScale = 65280;  // The last bfloat16 below float16's infinity.

/// They end at about a 64th of the peak.
constexpr int kMostWeightedSteps = 100;

/// Sums run in float32 over this many values, then move to a double.
constexpr size_t kChunk = 4096;

template <size_t Count>
using Sums = std::array<F32x4, Count>;

/// Totals what `add(sums, values, masses)` adds for each four values. A short tail is padded with
/// values and masses of zero.
template <size_t Count, bool Weighted, class Add>
[[gnu::always_inline]] inline std::array<double, Count> total(const Group& group, const Add& add) {
  std::array<double, Count> totals{};
  for (size_t start = 0; start < group.values.size();) {
    const size_t phase = Weighted ? start % group.masses.size() : 0;
    size_t length = std::min(kChunk, group.values.size() - start);
    if (Weighted) length = std::min(length, group.masses.size() - phase);
    const float* values = &group.values[start];
    const float* masses = Weighted ? &group.masses[phase] : nullptr;
    const auto add_at = [&](Sums<Count>& sums, size_t i) {
      add(sums, simd::load(values + i), Weighted ? simd::load(masses + i) : simd::splat(1));
    };

    // Separate sums keep the additions from waiting on each other.
    std::array<Sums<Count>, 2> sums{};
    size_t i = 0;
    for (; i + 16 <= length; i += 16) {
      add_at(sums[0], i);
      add_at(sums[1], i + 4);
      add_at(sums[0], i + 8);
      add_at(sums[1], i + 12);
    }
    for (; i + 4 <= length; i += 4) add_at(sums[0], i);
    for (; i < length; ++i) add(sums[1], F32x4{values[i]}, F32x4{Weighted ? masses[i] : 1});
    for (size_t k = 0; k < Count; ++k) {
      F32x4 sum = sums[0][k] + sums[1][k];
      sum += __builtin_shufflevector(sum, sum, 2, 3, 0, 1);
      totals[k] += sum[0] + sum[1];
    }
    start += length;
  }
  return totals;
}

template <size_t Count, class Add>
std::array<double, Count> total(const Group& group, const Add& add) {
  return group.masses.empty() ? total<Count, false>(group, add) : total<Count, true>(group, add);
}

F32x4 kept(F32x4 values, I32x4 mask) {
  return std::bit_cast<F32x4>(std::bit_cast<I32x4>(values) & mask);
}

struct Fit {
  float scale = 0;
  double error = std::numeric_limits<double>::infinity();
  float refitted = 0;  ///< The least-squares scale for the codes that `scale` gave.
};

Fit fit(const Group& group, CodeLimits limits, float scale) {
  const F32x4 inverse = simd::splat(1 / scale);
  const F32x4 lowest = simd::splat(limits.lowest);
  const F32x4 highest = simd::splat(limits.highest);
  // In steps of the scale, where squares neither underflow nor overflow.
  const auto [squared_error, pull, squared_codes] =
      total<3>(group, [&](Sums<3>& sums, F32x4 values, F32x4 masses) {
        const F32x4 steps = values * inverse;
        const F32x4 codes = simd::round_ties_to_even(simd::min(simd::max(steps, lowest), highest));
        const F32x4 error = steps - codes;
        sums[0] += masses * error * error;
        sums[1] += masses * error * codes;
        sums[2] += masses * codes * codes;
      });
  const double correction = squared_codes > 0 ? pull / squared_codes : 0;
  return {scale, squared_error * scale * scale, static_cast<float>(scale * (1 + correction))};
}

/// Keeps the scale with the least error of those that it is shown.
class BestScale {
 public:
  BestScale(const Group& group, const ScaleRules& rules) : group_(group), rules_(rules) {}

  /// Gives its error over the least so far.
  double consider(float scale) {
    scale = rules_.storable(scale);
    if (scale == best_.scale) return 1;
    const Fit candidate = fit(group_, rules_.limits, scale);
    if (candidate.error < best_.error || best_.scale == 0) best_ = candidate;
    return candidate.error / best_.error;
  }

  /// Lloyd's iteration: fit the scale to the codes, then the codes to the scale.
  void refine(int rounds) {
    for (float before = 0; rounds > 0 && before != best_.scale; --rounds) {
      before = best_.scale;
      consider(best_.refitted);
    }
  }

  float scale() const { return best_.scale; }

 private:
  const Group& group_;
  const ScaleRules& rules_;
  Fit best_;
};

double total_mass(const Group& group) {
  if (group.masses.empty()) return static_cast<double>(group.values.size());
  return total<1>(group,
                  [](Sums<1>& sums, F32x4 /*values*/, F32x4 masses) { sums[0] += masses; })[0];
}

/// Iterates clip = sum of clipped magnitudes / (inside * mass + clipped * clipped mass).
float balanced_clip(const Group& group, float clip, double inside, double clipped, int rounds) {
  const double mass = total_mass(group);
  for (float before = -1; rounds > 0 && clip != before; --rounds) {
    before = clip;
    if (clip > group.peak) {
      clip = 0;
      continue;
    }
    const F32x4 threshold = simd::splat(clip);
    const auto [sum, clipped_mass] =
        total<2>(group, [&](Sums<2>& sums, F32x4 values, F32x4 masses) {
          const F32x4 magnitudes = simd::abs(values);
          const I32x4 is_clipped = threshold <= magnitudes;
          sums[0] += kept(magnitudes * masses, is_clipped);
          sums[1] += kept(masses, is_clipped);
        });
    clip = static_cast<float>(sum / (inside * mass + clipped * clipped_mass));
  }
  return std::min(group.peak, clip);
}

float best_near_clip(const Group& group, const ScaleRules& rules, float clip) {
  BestScale best(group, rules);
  best.consider(rules.for_peak(clip));
  best.consider(rules.for_peak(group.peak));
  best.refine(1);
  return best.scale();
}

/// Whether every value lies within `tolerance` of a code.
bool lies_on_grid(const Group& group, CodeLimits limits, float scale, float tolerance) {
  return std::ranges::all_of(group.values, [&](float value) {
    const auto code = static_cast<float>(nearest_code(value, scale, 0, limits));
    return std::abs(code * scale - value) <= tolerance;
  });
}

/// Dividing the peak by its code can miss the original scale by a last bit.
float exact_neighbour(const Group& group, const ScaleRules& rules, float scale) {
  for (const int distance : {0, -1, 1}) {
    const float near = rules.storable(std::bit_cast<float>(std::bit_cast<int>(scale) + distance));
    if (lies_on_grid(group, rules.limits, near, 0)) return near;
  }
  return scale;
}

}  // namespace

float ScaleRules::storable(float scale) const {
  if (!in_blocks) return std::max(kSmallestBound / limits.highest, scale);
  const float bounded = std::min(kLargestBlockScale, std::max(kSmallestNormalFloat16, scale));
  return bfloat16_to_float(float_to_bfloat16(bounded));
}

float ScaleRules::for_peak(float peak) const { return storable(peak / limits.highest); }

void ScaleRules::for_block_peaks(std::span<float> peaks) const {
  size_t i = 0;
  for (; i + 4 <= peaks.size(); i += 4) {
    const F32x4 scales =
        simd::max(simd::splat(kSmallestNormalFloat16), simd::load(&peaks[i]) / limits.highest);
    const auto bits = std::bit_cast<I32x4>(simd::min(simd::splat(kLargestBlockScale), scales));
    simd::store(&peaks[i], (bits + 0x7FFF + ((bits >> 16) & 1)) & ~0xFFFF);  // To bfloat16.
  }
  for (; i < peaks.size(); ++i) peaks[i] = for_peak(peaks[i]);
}

float octav_scale(const Group& group, const ScaleRules& rules) {
  const double levels = 2.0 * (rules.limits.highest + 1);
  const double noise = 1 / (3 * levels * levels);
  return best_near_clip(group, rules, balanced_clip(group, 1, noise, 1 - noise, 10));
}

float oscar_scale(const Group& group, const ScaleRules& rules) {
  const double noise = 1 / (12.0 * rules.limits.highest * rules.limits.highest);
  return best_near_clip(group, rules, balanced_clip(group, 0, noise, 1, 32));
}

float least_error_scale(const Group& group, const ScaleRules& rules) {
  const float highest = rules.limits.highest;
  const float unit = std::max(group.peak, kSmallestBound);
  const auto [squares] = total<1>(group, [&](Sums<1>& sums, F32x4 values, F32x4 /*masses*/) {
    sums[0] += (values / unit) * (values / unit);
  });
  const auto rms = static_cast<float>(unit * std::sqrt(squares / group.values.size()));

  BestScale best(group, rules);
  best.consider(rms * (highest > 7 ? 0.05408F : highest > 1 ? 0.37755F : 1.0F));
  // The fewer the codes, the more it pays to clip.
  const bool is_weighted = !group.masses.empty();
  const float step = is_weighted ? 0.96F : highest > 7 ? 0.98F : highest > 1 ? 0.92F : 0.84F;
  float clip = group.peak;
  for (int i = 0; i < (is_weighted ? kMostWeightedSteps : 10); ++i, clip *= step) {
    // Masses can make the largest values count for little. Clipping then pays until its error takes
    // over.
    const double excess = best.consider(rules.for_peak(clip));
    if (i >= 9 && !(excess < 3)) break;
  }
  best.refine(3);
  return best.scale();
}

std::optional<float> recovered_scale(const Group& group, const ScaleRules& rules) {
  // The peak had some code. The smallest that explains every value gives the coarsest grid.
  const auto codes = static_cast<int>(std::max(-rules.limits.lowest, rules.limits.highest));
  for (int code = 1; code <= codes; ++code) {
    const float scale = rules.storable(group.peak / static_cast<float>(code));
    if (lies_on_grid(group, rules.limits, scale, group.peak * 1e-6F)) {
      return exact_neighbour(group, rules, scale);
    }
  }

  // Values that were rounded since, or a scale that blocks cannot store: the closest grid will do.
  constexpr float kTolerance = 1e-4F;
  BestScale best(group, rules);
  bool found = false;
  for (int code = 1; code <= codes; ++code) {
    const float scale = std::max(group.peak / static_cast<float>(code), kSmallestBound);
    if (!lies_on_grid(group, rules.limits, scale, kTolerance)) continue;
    best.consider(scale);
    found = true;
  }
  if (!found) return std::nullopt;
  best.refine(1);
  return best.scale();
}

std::optional<float> searched_scale(ScaleSearch search, const Group& group,
                                    const ScaleRules& rules) {
  switch (search) {
    case ScaleSearch::MinMax: break;
    case ScaleSearch::LeastError: return least_error_scale(group, rules);
    case ScaleSearch::Octav: return octav_scale(group, rules);
    case ScaleSearch::Oscar: return oscar_scale(group, rules);
    case ScaleSearch::Recovery: return recovered_scale(group, rules);
  }
  return rules.for_peak(group.peak);
}

}  // namespace bitpress
