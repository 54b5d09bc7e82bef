#pragma once

// Uses of a decoder that go through it as an application would.

#include <set>

#include "core/base/progress.h"
#include "core/run/language/port_values.h"
#include "core/run/language/window_runner.h"

namespace bitpress {

struct Generation {
  size_t most_new_tokens = SIZE_MAX;
  size_t most_tokens = SIZE_MAX;  ///< With the prompt's.
  std::vector<int32_t> stop_ids;

  /// Draws each token by its probability, seeded by the prompt's place. Otherwise takes the
  /// likeliest.
  bool draws = false;
};

/// Each prompt's continuation, up to a limit, a stop token or the end of the context. `progress` is
/// told the stage "generate".
std::vector<std::vector<int32_t>> generate(const LanguageModel& model,
                                           std::span<const std::vector<int32_t>> prompts,
                                           const Generation& generation, const Progress& progress);

/// Turns windows into what the signatures are given while they work through them.
class SignatureSamples {
 public:
  /// The model must outlive it. No window or prompt has more than `most_tokens`.
  explicit SignatureSamples(const LanguageModel& model, size_t most_tokens = SIZE_MAX);

  /// The whole window for each prefill signature, and some of its tokens for decode.
  std::vector<Sample> of(const Sample& window);

  /// What the signature is given for a prompt of its length, but with every state as decoding that
  /// prompt leaves it. `subgraph` is the signature's, and may have a shortened context.
  Sample with_final_state(const DecoderSignature& signature, const Subgraph& subgraph,
                          std::span<const int32_t> prompt);

 private:
  WindowValues decode_all(std::span<const int32_t> ids);

  /// The states that pass from token to token, as they are before each of these positions.
  std::map<size_t, WindowValues> carried_states(std::span<const int32_t> ids,
                                                const std::set<size_t>& starts);
  Sample sample_for(const DecoderSignature& signature, const Subgraph& subgraph, TokenRun run,
                    const WindowValues& finished, const WindowValues& carried) const;

  const Model& decoder_;
  std::optional<size_t> sliding_window_;
  WindowRunner runner_;
};

}  // namespace bitpress
