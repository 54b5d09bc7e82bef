#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bitpress {

enum class Runtime : uint8_t { LiteRt, Micro, Gpu, EthosU55, EthosU65, EthosU85 };

/// Whether the runtime is an Arm Ethos-U NPU, for which Arm's Vela compiles the model.
constexpr bool is_ethos(Runtime runtime) {
  return runtime == Runtime::EthosU55 || runtime == Runtime::EthosU65 ||
         runtime == Runtime::EthosU85;
}

/// TFLite Micro also drives an Ethos-U, and runs the ops that the NPU does not take.
constexpr bool uses_micro(Runtime runtime) {
  return runtime == Runtime::Micro || is_ethos(runtime);
}

/// Where the result must run. It steers planning, and any model can be checked against it.
struct Target {
  Runtime runtime = Runtime::LiteRt;
  bool integer_only = false;
  bool per_tensor_fully_connected = false;
  std::optional<int32_t> batch_size;
  std::string oldest_runtime_version;       ///< "2.3.0"; empty for no bound.
  std::optional<uint64_t> max_arena_bytes;  ///< Only for a runtime that `uses_micro`.
  /// The model is a section of a container, or a bundle's decoder. LiteRT-LM runs it, with a GPU
  /// back end and custom ops of its own.
  bool is_litert_lm = false;

  /// A container may meet either of LiteRT-LM's back ends, so its defaults suit both.
  bool may_run_on_gpu() const { return runtime == Runtime::Gpu || is_litert_lm; }

  /// Whether an op that has an integer form must take it, even where float would be more accurate.
  /// A float op would leave an NPU for a CPU that is far slower.
  bool avoids_float() const { return integer_only || is_ethos(runtime); }
};

inline bool requires_integers(const Target& target) {
  return target.integer_only || uses_micro(target.runtime);
}

}  // namespace bitpress
