#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "core/format/model/model.h"

namespace bitpress::op_kernels {

/// The numbers and booleans in a custom op's options, which are a FlexBuffer map.
class CustomOptions {
 public:
  explicit CustomOptions(const Operator& op);

  /// Each refuses a missing key that has no default.
  double number(const char* key, std::optional<double> absent = std::nullopt) const;
  int32_t count(const char* key, std::optional<double> absent = std::nullopt) const;

 private:
  std::map<std::string, double, std::less<>> numbers_;
};

}  // namespace bitpress::op_kernels
