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
  std::span<const Sample> validation_samples;  ///< With none, synthetic ones are made.
  Grounds grounds{Basis::HeldOut};             ///< Of those.
  Progress progress = ignore_progress;
  EarlierRuns* earlier = nullptr;
};

struct Quantized {
  Model model;  ///< Its weights are computed as it is written.
  Report report;
  /// Why the model must not be handed out, as the message of an error of `refusal_kind`.
  std::optional<std::string> refusal;
  Model as_judged;  ///< The model with the batch size of the samples.
  ErrorKind refusal_kind = ErrorKind::Degraded;
};

bool has_integer_ports(const QuantizeOptions& options);

/// No recipe stands for `auto`, here and below.
bool needs_statistics(const std::optional<Recipe>& recipe, const QuantizeOptions& options);

/// `original` is any model as it was read, from a file of `original_bytes`. Fails for a result that
/// is unchanged, unsound or wrong for the target.
Quantized quantize(const Model& original, uint64_t original_bytes,
                   const std::optional<Recipe>& recipe, const QuantizeJob& job);

/// The size of the file that `quantize` would write, found without statistics or weights.
uint64_t estimate_size(const Model& original, const Recipe& recipe, const QuantizeOptions& options);

}  // namespace bitpress
