#pragma once

// The whole job: normalize, search if asked, plan, rewrite, verify, run the result and report.

#include <span>

#include "core/pipeline/options.h"
#include "core/pipeline/report.h"

namespace bitpress {

struct QuantizeJob {
  QuantizeOptions options;
  const Statistics& statistics;
  std::span<const Sample> search_samples;
  std::span<const Sample> validation_samples;  ///< May be empty: the result is then not run.
  Progress progress = ignore_progress;
};

struct Quantized {
  Model model;  ///< Its weights are computed as it is written.
  Report report;
};

/// `original` is any model as it was read, from a file of `original_bytes`. Refuses to hand out a
/// result that is unchanged, unsound, wrong for the target or useless.
Quantized quantize(const Model& original, uint64_t original_bytes, const Recipe& recipe,
                   const QuantizeJob& job);

/// The size of the file that `quantize` would write, found without statistics or weights.
uint64_t estimate_size(const Model& original, const Recipe& recipe, const QuantizeOptions& options);

}  // namespace bitpress
