#include "core/run/runtime/ops/custom_options.h"

// Its other way of parsing numbers needs the compiled part of the library.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {

CustomOptions::CustomOptions(const Operator& op) {
  const auto bytes = op.custom_options.load();
  std::vector<uint8_t> already_verified;
  require(flexbuffers::VerifyBuffer(bytes->data(), bytes->size(), &already_verified),
          "its options are not a FlexBuffer");
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes->data(), bytes->size()).AsMap();
  const flexbuffers::TypedVector keys = map.Keys();
  const flexbuffers::Vector values = map.Values();
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i].IsNumeric() || values[i].IsBool())
      numbers_[keys[i].AsKey()] = values[i].AsDouble();
  }
}

double CustomOptions::number(const char* key, std::optional<double> absent) const {
  const auto found = numbers_.find(key);
  if (found != numbers_.end()) return found->second;
  require(absent.has_value(), "its options lack ", key);
  return *absent;
}

int32_t CustomOptions::count(const char* key, std::optional<double> absent) const {
  const auto value = saturating_cast<int32_t>(number(key, absent));
  require(value >= 0, "its option ", key, " is ", value);
  return value;
}

}  // namespace bitpress::op_kernels
