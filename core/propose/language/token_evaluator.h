// The evaluator that runs a decoder on text, and compares its next tokens with the original's.
#pragma once

#include <memory>

#include "core/propose/language/request.h"
#include "core/propose/search/evaluator.h"

namespace bitpress {

/// Some of a candidate's weights as a fit under its recipe left them, in real values. GPTQ repairs
/// some layers far better than others, so these tell more than plain rounding does.
using RoundedWeights = std::map<BufferIndex, Data>;

/// Turns a recipe for the start's model into the candidate to write.
using DecoderFinisher = std::function<Candidate(const Recipe& recipe)>;

/// The request must outlive the evaluator.
std::unique_ptr<Evaluator> token_evaluator(const LanguageRequest& request, Candidate start,
                                           RoundedWeights rounded, DecoderFinisher finish);

}  // namespace bitpress
