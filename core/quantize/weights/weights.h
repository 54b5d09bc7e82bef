#pragma once

// Choosing the numbers that stand for a float constant, and encoding it with them.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/data.h"
#include "core/base/range.h"
#include "core/format/model/shape.h"
#include "core/format/model/tensor_type.h"
#include "core/rules/recipe/recipe.h"

namespace bitpress {

struct TensorStatistics;

/// A dense float32 constant.
struct Weight {
  std::string name;  ///< For messages.
  Shape shape;
  Data values;
};

struct WeightFormat {
  TensorType type = TensorType::Int8;  ///< Int2, Int4, Int8, Int16, Uint8 or Float16.
  bool symmetric = true;               ///< From 8 bits up, this also gives up the lowest code.
  Granularity granularity = Granularity::Tensor;
  int32_t axis = 0;        ///< Of the channels.
  int32_t block_size = 0;  ///< Blocks run along the last axis, whose extent this must divide.
  bool operator==(const WeightFormat&) const = default;
};

/// `channel_axis` is kept only for per-channel configs, so equal encodings compare equal.
WeightFormat weight_format(const TensorConfig& config, int32_t channel_axis);

/// Empty for Float16.
struct WeightChoice {
  std::vector<float> scales;         ///< One, or one a channel. Empty for blocks.
  std::vector<int64_t> zero_points;  ///< As many as `scales`.
  Data block_scales;  ///< The bytes of the FLOAT16 scales tensor: normal and positive.
  Data codes;         ///< Packed. Empty when each value simply takes its nearest code.
};

struct WeightRequest {
  Weight weight;
  WeightFormat format;
  Algorithm algorithm = Algorithm::MinMax;

  /// Of the op's data input. For an algorithm that reads its mean squares.
  const TensorStatistics* input = nullptr;

  /// Empty, or the least that each scale may be, so that a bias fits. Not for blocks.
  std::span<const float> scale_floors;

  /// Weight recovery accepts weights that were never quantized.
  bool skip_checks = false;
};

/// Reads the weight in pieces. Sentinels stay out of the range; a NaN is ErrorKind::Malformed.
WeightChoice choose_weight(const WeightRequest& request);

/// The stored bytes, computed piece by piece whenever they are read. `choice` may be the caller's
/// own, as for a constant that must share an activation's parameters.
Data encode_weight(const Weight& weight, const WeightFormat& format, const WeightChoice& choice);

struct WeightError {
  double signal = 0;  ///< The sum of squared values.
  double noise = 0;   ///< The sum of squared errors.
};

/// Over the whole weight, or over evenly spread pieces when it has more than `element_budget`.
WeightError measure_weight_error(const Weight& weight, const WeightFormat& format,
                                 const WeightChoice& choice, int64_t element_budget);

struct AffineParameters {
  float scale = 1;
  int32_t zero_point = 0;
  bool operator==(const AffineParameters&) const = default;
};

/// AI Edge Quantizer's min/max arithmetic, for activations as for weights.
AffineParameters affine_parameters(Range range, TensorType type, bool symmetric);

}  // namespace bitpress
