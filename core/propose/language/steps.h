// The candidates of `auto` for a decoder, which keep it nearly lossless.
#pragma once

#include "core/propose/auto/choose.h"
#include "core/propose/language/request.h"

namespace bitpress {

/// The recipe to name for 4 bits.
inline constexpr std::string_view kFourBitRecipe = "dynamic_wi4b32_afp32";

std::vector<Step> decoder_steps(const LanguageRequest& request, const SearchOptions& options);

}  // namespace bitpress
