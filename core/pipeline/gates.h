#pragma once

// What a result must pass before it is handed out. Each refuses it, or adds warnings to the report.

#include <optional>
#include <string>

#include "core/graph/normalize/normalize.h"
#include "core/pipeline/build.h"

namespace bitpress {

/// ErrorKind::Unchanged, with the commonest reason, unless `built` is a new model. A recipe that
/// quantizes nothing asks for normalization alone.
void refuse_if_unchanged(const Model& original, const Normalized& normalized, const Recipe& recipe,
                         const Built& built);

/// Runs the verifier. A fault that `source` had before it was quantized is not ours to refuse.
void require_sound(const Model& source, const Built& built, Report& report);

void require_target(const Model& result, const Target& target, Report& report);

struct Judgement {
  const Check& check;
  std::optional<Measurement> measurement;  ///< If the result has been run already.
  Thresholds thresholds;
  const Candidate& start;  ///< The float model and its statistics, to try other recipes on.
  uint64_t original_bytes = 0;
  bool was_given_samples = false;
  /// Set where `auto` had to take ranges from samples that prove little: a sentence on their flaw.
  std::string unfit_ranges;
};

/// Gives the report its verdict. Returns the message with which the result is refused, if it is.
std::optional<std::string> judge_quality(const Judgement& judgement, const Model& result,
                                         const QuantizeOptions& options, Report& report);

}  // namespace bitpress
