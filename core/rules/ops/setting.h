#pragma once

// How one op is to be quantized, as plain data.

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/rules/ops/algorithms.h"

namespace bitpress {

enum class Granularity : uint8_t { Tensor, Channel, Block };

/// How an activation's range follows from its statistics.
enum class RangeMethod : uint8_t { MinMax, Percentile, Mse, Kl };

struct TensorConfig {
  int bits = 8;
  bool symmetric = true;
  bool is_float = false;
  bool is_unsigned = false;  ///< `dtype` UINT, which only INPUT and OUTPUT can take.
  Granularity granularity = Granularity::Tensor;
  int block_size = 0;
  std::map<std::string, double> algorithm_params;
  RangeMethod range_method = RangeMethod::MinMax;  ///< `algorithm_params.range_method`
  bool operator==(const TensorConfig&) const = default;
};

enum class Mode : uint8_t { Float, WeightOnly, Dynamic, Static };

/// What a rule asks of the ops that it applies to.
struct OpSetting {
  Algorithm algorithm = Algorithm::NoQuantize;
  TensorConfig weights;
  std::optional<TensorConfig> activations;
  bool integer_compute = false;
  bool explicit_dequantize = false;
  bool skip_checks = false;
  int64_t min_weight_elements = 0;

  Mode mode() const {
    if (algorithm_row(algorithm).stores == Stores::Float32) return Mode::Float;
    if (!integer_compute) return Mode::WeightOnly;
    return activations ? Mode::Static : Mode::Dynamic;
  }
  bool operator==(const OpSetting&) const = default;
};

/// The weights' algorithm parameter with which a recipe asks for a dynamic 1x1 convolution to be
/// written as a FULLY_CONNECTED op. core/quantize/plan/pointwise.h gives the reason.
inline constexpr const char* kPerPixel = "per_pixel";

inline bool is_per_pixel(const OpSetting& setting) {
  const auto found = setting.weights.algorithm_params.find(kPerPixel);
  return found != setting.weights.algorithm_params.end() && found->second != 0;
}

}  // namespace bitpress
