#pragma once

// `--effort best`, `--max-bytes` and GPTQ for a decoder. docs/language-models.md describes the
// methods.

#include "core/propose/language/request.h"

namespace bitpress {

/// With no search among the options, only fits the weights whose algorithm asks for it.
SearchResult tune_decoder(const LanguageRequest& request, const Candidate& start,
                          const SearchOptions& options);

}  // namespace bitpress
