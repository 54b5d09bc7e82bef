#pragma once

// The recipe `auto` for a decoder, which keeps it nearly lossless.

#include "core/propose/auto/choose.h"
#include "core/propose/language/request.h"

namespace bitpress {

/// The recipe to name for 4 bits.
inline constexpr std::string_view kFourBitRecipe = "dynamic_wi4b32_afp32";

/// `measure` runs a candidate on the verdict's windows. When none is good, the choice is the last
/// and widest, for the verdict to judge.
AutoChoice choose_for_decoder(const LanguageRequest& request, const Model& model,
                              const SearchOptions& options,
                              const std::function<Basis(bool is_fitted)>& basis_of,
                              const Thresholds& thresholds,
                              const std::function<Validation(const Model&)>& measure);

}  // namespace bitpress
