#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/text.h"

namespace bitpress {

enum class ErrorKind : uint8_t {
  Malformed,    ///< The model or container breaks its format.
  Unsupported,  ///< Valid, but beyond Bitpress or the chosen target.
  BadRecipe,
  BadData,  ///< Samples or statistics that do not fit the model.
  BadArgument,
  Limit,  ///< Past a limit in limits.h.
  OutOfMemory,
  Unchanged,   ///< The job would hand back the model it was given.
  Degraded,    ///< The result runs, but its outputs are too far from the original's.
  GoalNotMet,  ///< No model reaches the size or quality asked for.
  Internal,    ///< Our own fault, such as a result that fails verification.
};

/// The spelling that JavaScript sees as `BitpressError.kind`.
std::string_view name_of(ErrorKind kind);

/// The only exception the core throws on purpose. Its message names the op or tensor, the value
/// found and the limit.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, concat(parts...));
}

/// Something skipped, dropped or doubtful that the user should hear of.
struct Warning {
  std::string code;  ///< Stable and kebab-case, for programs: "rule-matches-nothing".
  std::string message;
};

}  // namespace bitpress
