#include "core/format/model/op_code.h"

#include <iterator>

#include "core/base/text.h"

namespace bitpress {
namespace {

constexpr std::string_view kNames[] = {
#define BITPRESS_OP(identifier, name, code) name,
#include "core/format/model/op_codes.inc"
#undef BITPRESS_OP
};

}  // namespace

std::string name_of(OpCode code) {
  const auto position = static_cast<size_t>(code);
  return position < std::size(kNames) ? std::string(kNames[position]) : concat("BUILTIN_", code);
}

std::optional<OpCode> op_code_named(std::string_view name) {
  for (size_t position = 0; position < std::size(kNames); ++position) {
    if (kNames[position] == name) return static_cast<OpCode>(position);
  }
  return std::nullopt;
}

}  // namespace bitpress
