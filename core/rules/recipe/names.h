#pragma once

// How recipes spell things.

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/model/op_code.h"
#include "core/rules/recipe/recipe.h"

namespace bitpress {

inline constexpr std::string_view kAnyOperation = "*";
inline constexpr std::string_view kInputOperation = "INPUT";
inline constexpr std::string_view kOutputOperation = "OUTPUT";

/// In the order of their enums.
inline constexpr auto kAlgorithmKeys = [] {
  std::array<std::string_view, std::size(kAlgorithmRows)> keys;
  for (size_t row = 0; row < keys.size(); ++row) keys[row] = kAlgorithmRows[row].key;
  return keys;
}();
inline constexpr std::string_view kRangeMethods[] = {"min_max", "percentile", "mse", "kl"};

/// The `algorithm_key`.
std::string_view name_of(Algorithm algorithm);
std::string_view name_of(RangeMethod method);

/// "float", "weight-only", "dynamic" or "static".
std::string_view name_of(Mode mode);

/// "CHANNELWISE", "BLOCKWISE_32".
std::string granularity_name(const TensorConfig& config);

/// The builtin's name, except that TRANSPOSE_CONV is CONV_2D_TRANSPOSE and custom ops CUSTOM_OP.
std::string operation_name(OpCode code);
std::optional<OpCode> operation_named(std::string_view name);

/// All that a rule's `operation` may be.
std::vector<std::string> operation_names();

/// The choice that `word` is probably a slip for, if any.
std::optional<std::string_view> likely_meant(std::string_view word,
                                             std::span<const std::string_view> choices);

/// For people: "static, int8 weights per channel, int16 activations".
std::string setting_text(const OpSetting& setting);

}  // namespace bitpress
