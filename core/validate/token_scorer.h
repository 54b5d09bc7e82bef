#pragma once

// Compares two language models by what they predict for each next token.

#include <functional>

#include "core/run/language/window_runner.h"
#include "core/validate/validate.h"

namespace bitpress {

/// Doubles only, so that they can be merged as an array.
struct TokenSums {
  double windows = 0;
  double tokens = 0;
  double divergence = 0;
  double agreements = 0;
  double predicted = 0;  ///< The tokens whose successor is known.
  double reference_loss = 0;
  double candidate_loss = 0;
  double signal = 0;
  double noise = 0;

  /// One window, with both models' logits as [tokens, vocabulary].
  void add(std::span<const int32_t> ids, std::span<const float> reference,
           std::span<const float> candidate);
  void merge(const TokenSums& more);

  /// In nats a token; infinite if the candidate gave no numbers.
  double mean_divergence() const;
  Validation validation() const;
};

using TokenWindows = std::vector<std::vector<int32_t>>;

TokenWindows token_windows(std::span<const Sample> samples);

class TokenScorer {
 public:
  TokenScorer(const LanguageModel& reference, TokenWindows windows);

  const TokenWindows& windows() const { return windows_; }

  /// `tick` is told the share that is done.
  TokenSums score(const LanguageModel& candidate, const std::function<void(double)>& tick);

 private:
  std::vector<Window> run_to_head(WindowRunner& runner, size_t first, size_t end) const;

  WindowRunner reference_;
  TokenWindows windows_;
  /// By task. Logits are too large to keep, so the head runs again for each candidate.
  std::vector<std::vector<Window>> at_head_;
};

}  // namespace bitpress
