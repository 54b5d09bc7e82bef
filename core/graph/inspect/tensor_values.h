#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/range.h"
#include "core/format/model/model.h"

namespace bitpress {

struct ValueRequest {
  int bins = 64;
  std::optional<Range> histogram_range;
  uint64_t start = 0;
  uint64_t count = uint64_t{1} << 20;
};

/// Of a constant's real values. All but `non_finite` leave out NaN and the infinities.
struct ValueSummary {
  Range range;
  double mean = 0;
  double standard_deviation = 0;
  uint64_t zeros = 0;
  uint64_t non_finite = 0;

  Range histogram_range;
  std::vector<uint64_t> histogram;

  int channel_axis = 0;
  std::vector<float> channel_min;  ///< Empty when the tensor has no channels.
  std::vector<float> channel_max;
};

struct TensorValues {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;

  /// When not empty, all that follows is unset.
  std::string not_decodable;
  std::optional<ValueSummary> summary;

  /// The window. Sub-byte types are widened to 8 bits, and narrow floats to float32.
  uint64_t start = 0;
  TensorType stored_type = TensorType::Float32;
  Data stored;
  Data real;
  std::vector<std::string> strings;
};

/// Reads a constant in pieces, so it may be larger than memory.
TensorValues read_tensor_values(const Model& model, TensorRef ref, const ValueRequest& request);

}  // namespace bitpress
