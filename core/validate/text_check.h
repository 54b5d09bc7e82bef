// Running a decoder's result before it is handed out: on the caller's text, or else on seeded ids.
#pragma once

#include "core/validate/check.h"
#include "core/validate/token_scorer.h"

namespace bitpress {

class TextCheck final : public Examiner {
 public:
  /// `companions` are those that will be written beside the result, and must outlive it. Without
  /// windows, the basis is synthetic.
  TextCheck(const LanguageModel& original, const Companions& companions, TokenWindows windows,
            Basis basis, Progress progress);

  Grounds grounds() const override { return {basis_}; }
  int64_t sample_count() const override { return std::ssize(scorer_.windows()); }
  Measurement measure(const Model& result, StopsEarly stops_early) const override;

  const TokenWindows& windows() const { return scorer_.windows(); }

 private:
  const Companions& companions_;
  Basis basis_;
  Progress progress_;
  mutable TokenScorer scorer_;
};

/// Errors that grow along a text may not show in short windows. This joins some into one that is as
/// long as the context allows, up to 1,024 tokens. It gives nothing if none is shorter than that.
std::optional<std::vector<int32_t>> long_window(const LanguageModel& model,
                                                const TokenWindows& windows);

}  // namespace bitpress
