#pragma once

// What the calls that judge a result share. wasm/src/jobs/judging.ts is the other side.

#include <optional>
#include <span>
#include <string>

#include "core/validate/verdict.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {

Grounds grounds_of(const Call& call);

/// The set "validation", followed by the set "wild".
std::vector<Sample> judging_samples(const Call& call);

/// A refusal is no error here, so that its report reaches the caller too.
void reply_judged(Call& call, const Json& report, const std::optional<std::string>& refusal,
                  ErrorKind kind = ErrorKind::Degraded);

/// For the caller's metric. Each sample adds an int32 array of its index, its label (or -1) and its
/// counts of inputs and outputs. Then come its signature's key, its inputs, and for each output the
/// reference's values and the candidate's.
void reply_outputs(Call& call, const Model& reference, const Model& candidate,
                   std::span<const Sample> samples);

}  // namespace bitpress::bindings
