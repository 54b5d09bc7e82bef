#include "core/run/runtime/kernel.h"

#include "core/base/error.h"

namespace bitpress {

const Value& OpContext::input(int position) const {
  const Value* value = optional_input(position);
  if (value == nullptr) fail(ErrorKind::Malformed, "input ", position, " is missing");
  return *value;
}

}  // namespace bitpress
