#pragma once

#include "core/base/progress_range.h"
#include "core/propose/language/request.h"

namespace bitpress {

/// The candidate's recipe with int8, or int4 and a block size, chosen for each weight, so that the
/// file has at most `options.max_bytes` and the least next-token KL. Fails as ErrorKind::GoalNotMet
/// if none is that small.
Recipe choose_bit_widths(const LanguageRequest& request, const Candidate& candidate,
                         const SearchOptions& options, const ProgressRange& progress);

}  // namespace bitpress
