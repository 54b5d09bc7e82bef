// Takes one input through an encoder-decoder, float or quantized, and decodes it greedily.
#pragma once

#include "core/base/tasks.h"
#include "core/run/language/decoder_stages.h"
#include "core/run/runtime/interpreter.h"

namespace bitpress {

/// What a checkpoint says about decoding.
struct DecodingRules {
  /// For each place of the prompt, the tokens that may stand there. Of several, such as the
  /// languages, the model picks one.
  std::vector<std::vector<int32_t>> prompt;
  std::vector<int32_t> stops;
  std::vector<int32_t> suppressed;
  std::vector<int32_t> suppressed_first;  ///< Besides those, right after the prompt.
  /// Each token's text without case or punctuation, and with a space wherever words part.
  std::vector<std::string> pieces;
};

/// Runs on one thread at a time.
class Transcriber {
 public:
  /// What the transcribers of one model share.
  struct Shared {
    /// Refuses a model that is no encoder-decoder, as ErrorKind::BadArgument.
    explicit Shared(Model whole);

    Model model;
    EncoderDecoder ports;
    DecoderStages stages;
    std::shared_ptr<SharedConstants> of_encoder = make_shared_constants();
    std::shared_ptr<SharedConstants> of_decoder = make_shared_constants();

    /// For a step whose tasks each borrow a transcriber.
    Sharing sharing() const;
  };

  /// Both must outlive it.
  Transcriber(const Shared& shared, const DecodingRules& rules);

  /// The encoder's output as real values.
  Array encode(const Sample& sample);

  /// The calls below decode this output of the encoder.
  void start(const Sample& sample, const Array& states);

  std::vector<int32_t> prompt();

  /// The scores of what follows each of the tokens from `first` on, as [tokens, vocabulary]. Those
  /// of suppressed tokens are minus infinity. `prompt_size` tells where the text begins.
  std::vector<float> scores(std::span<const int32_t> tokens, size_t first, size_t prompt_size);

  /// Continues the prompt until it stops or has `most` tokens, and gives it with its text. A right
  /// `guess` at the text costs one run for all its tokens, where otherwise each takes one.
  std::vector<int32_t> complete(std::vector<int32_t> prompt, std::span<const int32_t> guess,
                                size_t most);

 private:
  void set_length(size_t length);
  std::vector<float> logits(std::span<const int32_t> tokens, size_t first);

  const Shared& shared_;
  const DecodingRules& rules_;
  Interpreter encoder_;
  Interpreter decoder_;
  size_t length_ = 0;  ///< That which the body's inputs are filled for.
};

/// Transcribers for the tasks of a step. The arguments must outlive them.
Spares<Transcriber> spare_transcribers(const Transcriber::Shared& shared,
                                       const DecodingRules& rules);

}  // namespace bitpress
