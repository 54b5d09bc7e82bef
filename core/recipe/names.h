#pragma once

// How recipes spell things.

#include <optional>
#include <string>
#include <string_view>

#include "core/model/op_code.h"
#include "core/recipe/recipe.h"

namespace bitpress {

inline constexpr std::string_view kAnyOperation = "*";
inline constexpr std::string_view kInputOperation = "INPUT";
inline constexpr std::string_view kOutputOperation = "OUTPUT";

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

/// For people: "static, int8 weights per channel, int16 activations".
std::string setting_text(const OpSetting& setting);

}  // namespace bitpress
