// Compares two encoder-decoders by what they write. Each decoder reads its own encoder's output,
// which is not judged by itself.
#pragma once

#include <functional>

#include "core/run/language/transcripts.h"
#include "core/validate/validate.h"

namespace bitpress {

/// How a candidate did on one input.
struct ComparedTranscript {
  TranscriptPair texts;
  /// Sums over the original's tokens. The variance is that of its logits under its probabilities.
  double tokens = 0;
  double divergence = 0;
  double variance = 0;
  bool has_text = false;  ///< The candidate wrote its own transcript.
  double words = 0;
  double word_errors = 0;
};

/// Adds the transcripts' figures to those of any other samples.
void add_transcripts(Validation& validation, const Model& reference,
                     std::span<const ComparedTranscript> compared);

class TranscriptScorer {
 public:
  /// Takes the samples that have a transcript, of which there must be one. With `holds_scores`, it
  /// keeps the original's for further candidates.
  TranscriptScorer(const Model& reference, std::span<const Sample> samples, bool holds_scores);

  size_t count() const { return samples_.size(); }
  bool has_one_answer() const;

  struct Request {
    size_t first = 0;
    size_t end = 0;
    /// The candidate was made from the reference, and only its divergence is wanted. An encoder
    /// that is still in float is then not run.
    bool is_brief = false;
    std::function<void(const ComparedTranscript&)> take;  ///< Called in the order of the samples.
  };

  void compare(const Model& candidate, const Request& request) const;

 private:
  const DecodingRules& rules() const { return *samples_.front().transcript->rules; }

  Transcriber::Shared reference_;
  std::vector<Sample> samples_;
  std::vector<std::vector<float>> held_scores_;  ///< Of the first samples.
};

}  // namespace bitpress
