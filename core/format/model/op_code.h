#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bitpress {

/// A file may hold codes past the last one named here; they are kept as they are.
enum class OpCode : int32_t {
#define BITPRESS_OP(identifier, name, code) identifier = (code),
#include "core/format/model/op_codes.inc"
#undef BITPRESS_OP
};

/// "CONV_2D", or "BUILTIN_300" for a code that we do not know.
std::string name_of(OpCode code);

std::optional<OpCode> op_code_named(std::string_view name);

}  // namespace bitpress
