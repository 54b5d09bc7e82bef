#pragma once

#include "core/propose/search/search.h"
#include "core/validate/token_scorer.h"

namespace bitpress {

/// What every search on a decoder is given.
struct LanguageRequest {
  const LanguageModel& original;
  const Companions& companions;  ///< As they will be written.
  const TokenWindows& windows;   ///< To fit on.
  Target target;

  Builder build;

  /// Told the stages "search", and "fit" in layers.
  Progress progress = ignore_progress;
};

}  // namespace bitpress
