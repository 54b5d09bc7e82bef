#pragma once

#include "core/run/language/decoder.h"
#include "core/validate/verdict.h"

namespace bitpress {

/// A decoder is judged by its decode signature, but an application reads the prompt with prefill.
/// This runs the prefill signatures, or only the shortest, on `ids` repeated to their length. Their
/// caches must be those that the same model's decode signature leaves: tuning changes what a cache
/// holds, so the original's are no reference. Returns a verdict for each that does not pass.
std::vector<PartVerdict> check_prefill(const LanguageModel& result, std::span<const int32_t> ids,
                                       bool runs_all);

}  // namespace bitpress
