#pragma once

// What a result must pass before it is handed out. Each refuses it, or adds warnings to the report.

#include <span>

#include "core/normalize/normalize.h"
#include "core/pipeline/build.h"

namespace bitpress {

/// ErrorKind::Unchanged, with the commonest reason, unless `built` is a new model. A recipe that
/// quantizes nothing asks for normalization alone.
void refuse_if_unchanged(const Model& original, const Normalized& normalized, const Recipe& recipe,
                         const Built& built);

/// Runs the verifier. A fault that `source` had before it was quantized is not ours to refuse.
void require_sound(const Model& source, const Built& built, Report& report);

void require_target(const Model& result, const Target& target, Report& report);

/// Runs both models on the samples. Without samples, only the weights' own error can speak.
void judge_quality(const Model& source, const Model& result, std::span<const Sample> samples,
                   const QuantizeOptions& options, const Progress& progress, Report& report);

}  // namespace bitpress
