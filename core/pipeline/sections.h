#pragma once

// Quantizing the models inside a .litertlm container.

#include <functional>

#include "core/format/container/litertlm.h"
#include "core/pipeline/quantize.h"

namespace bitpress {

struct QuantizedSections {
  Data file;  ///< Computed as it is read.
  Report report;
  std::optional<std::string> refusal;
  Model as_judged;  ///< The main model, as in Quantized.
  ErrorKind refusal_kind = ErrorKind::Degraded;
};

/// A section's recipe by its `model_type`, or nothing to leave it as it is.
using SectionRecipes = std::function<std::optional<Recipe>(std::string_view model_type)>;

/// With no `recipes`, each gets `auto`. A section that would not change is copied, with a warning.
/// Refuses when that is true of all. Samples, statistics and goals are for the main model.
QuantizedSections quantize_sections(const Data& file, const SectionRecipes& recipes,
                                    const QuantizeJob& job);

}  // namespace bitpress
