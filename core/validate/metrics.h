#pragma once

#include <span>
#include <vector>

#include "core/run/runtime/value.h"
#include "core/validate/validate.h"

namespace bitpress {

/// Clamped to 200 dB either way, so that JSON can hold it.
double snr_db(double signal, double noise);

/// Whether it holds 8- or 16-bit codes with one valid scale and zero point.
bool has_plain_codes(const Value& value);

/// The real values of a numeric tensor at run time.
void read_real(const Model& model, TensorRef ref, const Value& value, std::vector<float>& real);

struct Energy {
  double signal = 0;
  double noise = 0;
  double candidate = 0;
};

/// Whether the candidate has a NaN or an infinity where the reference has an ordinary number.
bool loses_finiteness(std::span<const float> reference, std::span<const float> candidate);

/// Whether make_comparable would leave both as they are.
bool are_comparable(std::span<const float> reference, std::span<const float> candidate);

/// Makes the two comparable: the shorter is padded with zeros, places where the reference has a
/// sentinel or a NaN become zero in both, and the candidate's others become 1e9.
void make_comparable(std::vector<float>& reference, std::vector<float>& candidate);

/// Sums of squares, of comparable values.
Energy energy_of(std::span<const float> reference, std::span<const float> candidate);

double cosine_of(const Energy& energy);

/// Doubles only, so that they can be merged as an array.
struct MetricSums {
  double comparisons = 0;
  double elements = 0;
  double signal = 0;
  double noise = 0;
  double cosine = 0;
  double divergence = 0;
  double median_ratio = 0;
  double own_signal = 0;
  double own_noise = 0;
  double rankings = 0;
  double agreements = 0;
  double non_finite = 0;
  double labelled = 0;
  double visits = 0;

  /// Takes comparable values, and overwrites `candidate`.
  Energy add(std::span<const float> reference, std::span<float> candidate);
  Metrics metrics() const;
};

}  // namespace bitpress
