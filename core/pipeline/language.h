#pragma once

// The whole job for a decoder, which is fitted to windows of text and judged by its next tokens.

#include "core/pipeline/quantize.h"
#include "core/run/language/decoder.h"

namespace bitpress {

/// With text, or under `auto` with no samples at all if the model can be driven.
bool is_language_job(const LanguageModel& original, const std::optional<Recipe>& recipe,
                     const QuantizeJob& job);

/// As `quantize`, of the decoder alone. `companions` are those that will be written beside it.
Quantized quantize_decoder(const LanguageModel& original, const Companions& companions,
                           uint64_t original_bytes, std::optional<Recipe> recipe, QuantizeJob job);

}  // namespace bitpress
