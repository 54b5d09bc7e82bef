#pragma once

// The settings that searches give single ops, and the ordinary recipe that says the same.

#include "core/rules/recipe/resolve.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// How many constant weights the op has.
int64_t weight_count(const Model& model, OpRef ref);

/// Precondition: the op has weights.
const Tensor& weights_of(const Model& model, OpRef ref);

/// Whether the op's dynamic form has a scale for each row of its input, and so loses little. That
/// of a wider convolution has one scale for the whole picture.
bool has_dynamic_rows(const Model& model, OpRef ref, const Target& target);

/// `base` with activations that are rounded anew in each run, row by row.
OpSetting dynamic_setting(OpSetting base, OpCode code);

OpSetting float16_setting();

/// `base` with float arithmetic on the same weights. A table is still read row by row, which
/// rounds no activation either.
OpSetting weight_only_setting(OpSetting base, OpCode code);

/// A scale and a zero point.
inline constexpr double kChannelBytes = 12;

/// The table that holds the scales, and an op such as a DEQUANTIZE with its tensor.
inline constexpr double kParameterBytes = 40;
inline constexpr double kAddedOpBytes = 140;

/// About the bytes of an op's weights in a file: per-channel int8, float16 and float32.
struct WeightBytes {
  double int8 = 0;
  double float16 = 0;
  double float32 = 0;
};

WeightBytes weight_bytes(const Model& model, OpRef ref);

/// `recipe`, which resolves to `base`, followed by rules for the ops and ports that `wanted` sets
/// otherwise.
Recipe recipe_with_exceptions(const Model& model, Recipe recipe, const ResolvedRecipe& base,
                              const ResolvedRecipe& wanted);

}  // namespace bitpress
