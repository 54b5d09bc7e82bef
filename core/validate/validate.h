#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/calibrate/state_links.h"
#include "core/runtime/kernel.h"
#include "core/runtime/sample.h"

namespace bitpress {

/// docs/validation.md defines these.
struct Metrics {
  double mse = 0;
  double snr_db = 0;
  double cosine_similarity = 1;
  double kl_divergence = 0;
  double median_diff_ratio = 0;
};

struct OutputComparison {
  std::string name;
  TensorRef tensor;  ///< In the reference model.
  Metrics metrics;
  /// For an output with one row of two or more scores: the share of samples with the same best.
  std::optional<double> top1_agreement;
  /// The reference's output was zero throughout, so the SNR only says whether ours was too.
  bool is_silent = false;
  /// False when ours had a NaN or an infinity in place of a number. `metrics` cannot tell.
  bool is_finite = true;
};

struct TensorComparison {
  std::string name;
  TensorRef tensor;           ///< In the reference model.
  TensorRef candidate;        ///< Its partner in the other.
  std::optional<OpIndex> op;  ///< The reference op that writes it; none for an input.
  std::string op_name;
  TensorType candidate_type = TensorType::Float32;
  Metrics metrics;
  double own_snr_db = 0;        ///< When its op is given the reference's inputs.
  double inherited_snr_db = 0;  ///< Of the error that is left when its own is taken away.
};

struct LabelAccuracy {
  int64_t samples = 0;
  double reference = 0;
  double candidate = 0;
};

struct Validation {
  int64_t samples = 0;
  double snr_db = 0;        ///< The mean over the outputs, the silent ones aside.
  double worst_snr_db = 0;  ///< Their lowest.
  std::vector<OutputComparison> outputs;
  std::optional<LabelAccuracy> accuracy;
  std::vector<TensorComparison> tensors;  ///< In run order; empty with `outputs_only`.

  /// The tensors with the lowest `own_snr_db`, worst first.
  std::vector<TensorComparison> worst_layers(size_t count) const;
};

struct ValidationOptions {
  /// Costs one plain run of each model, where comparing every tensor costs several.
  bool outputs_only = false;
  KernelPath path = KernelPath::Fast;

  /// Each model then takes back its own state, so that errors build up as they would in use.
  std::vector<StateLink> links;
};

/// Runs two models on the same samples and compares them. Both must outlive it.
class Validator {
 public:
  /// Refuses models whose inputs and outputs do not correspond, as ErrorKind::BadArgument.
  Validator(const Model& reference, const Model& candidate, const ValidationOptions& options = {});
  Validator(const Validator&) = delete;
  Validator& operator=(const Validator&) = delete;
  ~Validator();

  /// The sample is the reference's. State starts afresh for each.
  void add(const Sample& sample);

  /// Hands over all that was added, for `merge` of a Validator of the same models and options.
  std::vector<double> take_sums();
  void merge(std::span<const double> sums);

  /// Refuses when no sample was added.
  Validation result() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// `Validation` of wasm/src/types/validation.ts.
void to_json(Json& json, const Validation& validation);

}  // namespace bitpress
