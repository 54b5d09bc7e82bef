#pragma once

// The settings that searches give single ops, and the ordinary recipe that says the same.

#include "core/rules/recipe/resolve.h"

namespace bitpress {

/// How many constant weights the op has.
int64_t weight_count(const Model& model, OpRef ref);

OpSetting float16_setting();

/// `base` with float arithmetic on the same weights. A table is still read row by row, which
/// rounds no activation either.
OpSetting weight_only_setting(OpSetting base, OpCode code);

/// A scale and a zero point.
inline constexpr double kChannelBytes = 12;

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
