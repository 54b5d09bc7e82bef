#pragma once

#include "core/base/progress_range.h"
#include "core/propose/language/request.h"

namespace bitpress {

/// Some of a candidate's weights as a fit under its recipe left them, in real values. GPTQ mends
/// some layers far better than others, so these tell more than plain rounding does.
using RoundedWeights = std::map<BufferIndex, Data>;

/// The candidate's recipe with int8, or int4 and a block size, chosen for each weight, so that the
/// file has at most `options.max_bytes` and the least next-token KL. Fails as ErrorKind::GoalNotMet
/// if none is that small.
Recipe choose_bit_widths(const LanguageRequest& request, const Candidate& candidate,
                         const RoundedWeights& rounded, const SearchOptions& options,
                         const ProgressRange& progress);

}  // namespace bitpress
