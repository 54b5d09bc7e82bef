#pragma once

// From a float model and its settings to the quantized model, without judging it.

#include "core/pipeline/options.h"
#include "core/pipeline/report.h"

namespace bitpress {

enum class BuildDetail : uint8_t {
  SizesOnly,  ///< See PlanRequest::sizes_only.
  Model,
  Report,  ///< Also describes each layer.
};

struct Built {
  Model model;  ///< Compacted.
  std::vector<LayerReport> layers;
  std::vector<Warning> warnings;
  int conversions = 0;
  bool has_unchecked_ops = false;
};

Built build(const Candidate& candidate, const QuantizeOptions& options, BuildDetail detail,
            const Progress& progress = ignore_progress);

/// `build` as a search calls it. The options must outlive it.
Builder builder_for(const QuantizeOptions& options);

}  // namespace bitpress
