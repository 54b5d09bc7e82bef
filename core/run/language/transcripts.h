// Turns samples for an encoder into samples for its decoder too, by the original's own transcripts.
#pragma once

#include <map>

#include "core/base/progress.h"
#include "core/run/language/transcriber.h"

namespace bitpress {

/// What the original made of one input.
struct Transcript {
  std::shared_ptr<const DecodingRules> rules;
  Array states;
  std::vector<int32_t> tokens;  ///< The prompt and the text, without the stop token.

  size_t prompt_size() const { return rules->prompt.size(); }
  std::span<const int32_t> text() const { return std::span(tokens).subspan(prompt_size()); }
};

/// Remembers a job's transcripts, as far as they fit, since its steps load the same samples again.
class Transcripts {
 public:
  /// Refuses rules that do not fit the model, as ErrorKind::BadData.
  Transcripts(Model original, DecodingRules rules);

  /// Each sample of the encoder gets its transcript, and is followed by the decoder's sample. Where
  /// the decoder has samples already, all stay as they are. Tells the stage "calibrate".
  std::vector<Sample> expand(std::vector<Sample> samples,
                             const Progress& progress = ignore_progress);

 private:
  void append_pair(Sample sample, const std::shared_ptr<const Transcript>& transcript,
                   std::vector<Sample>& all) const;

  Transcriber::Shared shared_;
  std::shared_ptr<const DecodingRules> rules_;
  std::map<uint64_t, std::shared_ptr<const Transcript>> by_hash_;
  uint64_t held_bytes_ = 0;
};

}  // namespace bitpress
