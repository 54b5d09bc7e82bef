#pragma once

// One constant row per weight algorithm. Other code reads the row, and never tests the name.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bitpress {

enum class Algorithm : uint8_t {
  NoQuantize,
  MinMax,
  FloatCasting,
  WeightRecovery,
  Octav,
  Mse,
  Gptq,
  Oscar,
  Hadamard,
  DecomposedHadamard,
};

enum class Stores : uint8_t { Float32, Float16, Integers };

/// Each holds the ops of those before it.
enum class ServedOps : uint8_t {
  FullyConnected,
  AndEmbeddings,
  AndConv2D,
  AndOtherConvolutions,
  AllWithWeights,
  All,
};

/// How a scale follows from the values that it serves; see core/quantize/weights/scales.h.
enum class ScaleSearch : uint8_t { MinMax, LeastError, Octav, Oscar, Recovery };

/// What it does to the float graph first; see core/quantize/weights/transforms.h.
enum class WeightTransform : uint8_t { None, CustomRotation, BuiltinRotation, ColumnScaling };

struct AlgorithmRow {
  std::string_view key;  ///< A recipe's `algorithm_key`.
  /// The same as in AI Edge Quantizer, so that a `*` rule leaves the same ops to earlier rules.
  ServedOps ops = ServedOps::All;
  Stores stores = Stores::Integers;
  ScaleSearch scales = ScaleSearch::MinMax;
  WeightTransform transform = WeightTransform::None;
  bool reads_mean_squares = false;  ///< Of its op's input, from the statistics.
  bool is_fitted = false;           ///< core/fit rounds its weights, by its op's inputs.

  /// Whether it does no more than round each value.
  constexpr bool is_plain() const { return scales == ScaleSearch::MinMax && !is_fitted; }
  /// The weights lie on a grid already, so nothing may move them.
  constexpr bool keeps_values() const { return scales == ScaleSearch::Recovery; }
};

/// In the order of the enum.
inline constexpr AlgorithmRow kAlgorithmRows[] = {
    {.key = "no_quantize", .stores = Stores::Float32},
    {.key = "min_max_uniform_quantize"},
    {.key = "float_casting", .ops = ServedOps::AllWithWeights, .stores = Stores::Float16},
    {.key = "dequantized_weight_recovery",
     .ops = ServedOps::AndConv2D,
     .scales = ScaleSearch::Recovery},
    {.key = "OCTAV", .scales = ScaleSearch::Octav},
    {.key = "MSE", .ops = ServedOps::AndOtherConvolutions, .scales = ScaleSearch::LeastError},
    {.key = "GPTQ", .ops = ServedOps::FullyConnected, .is_fitted = true},
    {.key = "OSCAR",
     .ops = ServedOps::FullyConnected,
     .scales = ScaleSearch::Oscar,
     .transform = WeightTransform::ColumnScaling,
     .reads_mean_squares = true},
    {.key = "HADAMARD_ROTATION",
     .ops = ServedOps::AndEmbeddings,
     .scales = ScaleSearch::Octav,
     .transform = WeightTransform::CustomRotation},
    {.key = "DECOMPOSED_HADAMARD_ROTATION",
     .ops = ServedOps::AndEmbeddings,
     .scales = ScaleSearch::Octav,
     .transform = WeightTransform::BuiltinRotation},
};

constexpr const AlgorithmRow& algorithm_row(Algorithm algorithm) {
  return kAlgorithmRows[static_cast<size_t>(algorithm)];
}

}  // namespace bitpress
