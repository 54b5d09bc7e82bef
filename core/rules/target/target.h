#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bitpress {

enum class Runtime : uint8_t { LiteRt, Micro, Gpu };

/// Where the result must run. It steers planning, and any model can be checked against it.
struct Target {
  Runtime runtime = Runtime::LiteRt;
  bool integer_only = false;
  bool per_tensor_fully_connected = false;
  std::optional<int32_t> batch_size;
  std::string oldest_runtime_version;  ///< "2.3.0"; empty for no bound.
};

}  // namespace bitpress
