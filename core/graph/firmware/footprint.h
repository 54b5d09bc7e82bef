#pragma once

// What a model takes on a microcontroller, with or without an NPU.

#include <optional>

#include "core/base/json_fwd.h"
#include "core/format/model/model.h"
#include "core/rules/target/check.h"

namespace bitpress {

struct Footprint {
  uint64_t arena_bytes = 0;
  uint64_t flash_bytes = 0;
  std::optional<uint64_t> cycles;  ///< On an Ethos-U, for a model that Vela has yet to compile.
};

/// Nothing for a runtime other than TFLite Micro or an Ethos-U, and for a model that was compiled
/// for another NPU.
std::optional<Footprint> footprint_on(const Model& model, Runtime runtime);

/// The size of the file that goes on the device. For an Ethos-U, that is an estimate of Vela's
/// output, in which the weights are compressed.
uint64_t shipped_size(const Model& model, Runtime runtime);

/// Why the model is past the target's `max_arena_bytes`; nothing if it fits or there is no limit.
std::optional<Obstacle> arena_obstacle(const Model& model, const Target& target);

/// ErrorKind::GoalNotMet for a result that needs a larger arena than the target allows.
void require_arena(const Model& result, const Target& target);

/// What `check_target` finds, and then an arena that is past the limit.
std::vector<TargetProblem> check_target_and_arena(const Model& model, const Target& target);

/// `Footprint` of wasm/src/types/target.ts.
void to_json(Json& json, const Footprint& footprint);

}  // namespace bitpress
