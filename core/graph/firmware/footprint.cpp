#include "core/graph/firmware/footprint.h"

#include "core/base/error.h"
#include "core/format/model/compiled_code.h"
#include "core/format/model/writer.h"
#include "core/graph/firmware/arena.h"
#include "core/graph/firmware/ethos_arena.h"
#include "core/graph/firmware/ethos_size.h"
#include "core/rules/target/ethos_ops.h"
#include "core/rules/target/op_time.h"

namespace bitpress {
namespace {

bool awaits_vela(const Model& model, Runtime runtime) {
  return is_ethos(runtime) && !is_compiled_for_ethos(model);
}

uint64_t arena_bytes_on(const Model& model, Runtime runtime) {
  return awaits_vela(model, runtime) ? estimate_ethos_arena(model, runtime)
                                     : estimate_arena(model).total_bytes();
}

}  // namespace

uint64_t shipped_size(const Model& model, Runtime runtime) {
  return awaits_vela(model, runtime) ? estimate_compiled_size(model, runtime) : written_size(model);
}

std::optional<Footprint> footprint_on(const Model& model, Runtime runtime) {
  if (!uses_micro(runtime) || find_compiled_code(model)) return std::nullopt;
  Footprint footprint{arena_bytes_on(model, runtime), shipped_size(model, runtime)};
  if (awaits_vela(model, runtime))
    footprint.cycles = static_cast<uint64_t>(run_time(model, {.runtime = runtime}));
  return footprint;
}

std::optional<Obstacle> arena_obstacle(const Model& model, const Target& target) {
  if (!target.max_arena_bytes) return std::nullopt;
  const uint64_t bytes = arena_bytes_on(model, target.runtime);
  if (bytes <= *target.max_arena_bytes) return std::nullopt;
  return Obstacle{"arena",
                  concat("It needs an arena of about ", bytes, " bytes, and the limit is ",
                         *target.max_arena_bytes, "."),
                  concat("The largest activations set the arena, so keep those in int8 or give the "
                         "model a smaller input.",
                         awaits_vela(model, target.runtime)
                             ? " Vela's --optimise Size can also trade speed for memory."
                             : "")};
}

void require_arena(const Model& result, const Target& target) {
  if (const auto obstacle = arena_obstacle(result, target)) {
    fail(ErrorKind::GoalNotMet, "The result does not fit in memory. ", obstacle->reason, " ",
         obstacle->remedy);
  }
}

std::vector<TargetProblem> check_target_and_arena(const Model& model, const Target& target) {
  std::vector<TargetProblem> problems = check_target(model, target);
  if (auto obstacle = arena_obstacle(model, target))
    problems.push_back({.obstacle = std::move(*obstacle), .subject = "the model"});
  return problems;
}

}  // namespace bitpress
