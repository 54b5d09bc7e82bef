#pragma once

// Uses of a decoder that go through it as an application would.

#include "core/base/progress.h"
#include "core/run/language/window_runner.h"

namespace bitpress {

/// The likeliest next token, `count` times or until one of `stop_ids` or the end of the context.
/// `progress` is told the stage "generate".
std::vector<int32_t> generate(const LanguageModel& model, std::span<const int32_t> prompt,
                              size_t count, std::span<const int32_t> stop_ids,
                              const Progress& progress);

/// Turns windows into what the signatures are given while they work through them.
class SignatureSamples {
 public:
  /// The model is float, and must outlive it.
  explicit SignatureSamples(const LanguageModel& model);

  /// The whole window for each prefill signature, and some of its tokens for decode.
  std::vector<Sample> of(const Sample& window);

 private:
  Sample sample_for(const DecoderSignature& signature, std::span<const int32_t> ids, size_t first,
                    const WindowValues& state) const;

  const Model& decoder_;
  WindowRunner runner_;
};

}  // namespace bitpress
