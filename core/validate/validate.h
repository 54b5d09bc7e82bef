#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/run/calibrate/state_links.h"
#include "core/run/runtime/kernel.h"
#include "core/run/runtime/sample.h"
#include "core/validate/watched_outputs.h"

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
  std::string short_name;
  TensorRef tensor;  ///< In the reference model.
  Metrics metrics;
  /// For an output with one row of two or more scores: the share of samples with the same best.
  std::optional<double> top1_agreement;
  /// The reference's output was zero throughout, so the SNR only says whether ours was too.
  bool is_silent = false;
};

/// One task's view of an output.
struct Reading {
  OutputKind kind = OutputKind::Values;
  Tally tally;
};

/// What the verdict goes by: one watched output, in the terms of each task that it may serve.
struct OutputFigures {
  std::string name;
  std::string short_name;
  TensorRef tensor;
  OutputKind kind = OutputKind::Values;  ///< That of the first reading, if it has any.
  OutputFacts facts;
  std::vector<Reading> readings;
  /// Absent for an output whose plain difference means nothing, such as a state or a sorted list.
  std::optional<Fidelity> fidelity;
  int64_t samples = 0;
  SampleRole role = SampleRole::Ordinary;  ///< Of those samples.
  bool is_carried = false;                 ///< Measured with the model's variables carried over.
  bool is_finite = true;  ///< False when ours had a NaN or an infinity in place of a number.
};

struct TensorComparison {
  std::string name;
  std::string short_name;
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
  double changed = 0;  ///< The share that only one of the two gets right.
};

/// What two encoder-decoders wrote for one sample, as token ids without the prompt.
struct TranscriptPair {
  int32_t sample = 0;  ///< By `Sample::index`.
  std::string origin;
  std::vector<int32_t> reference;
  std::vector<int32_t> candidate;
};

struct Validation {
  int64_t samples = 0;
  double snr_db = 0;        ///< The mean over the outputs, the silent ones aside.
  double worst_snr_db = 0;  ///< Their lowest.
  std::vector<OutputComparison> outputs;
  std::optional<LabelAccuracy> accuracy;
  std::vector<TensorComparison> tensors;    ///< In run order; empty with `outputs_only`.
  std::vector<OutputFigures> figures;       ///< An output has two if it ran both reset and carried.
  std::vector<int32_t> worst_samples;       ///< By `Sample::index`, the most different first.
  std::vector<TranscriptPair> transcripts;  ///< Of those samples.
  bool has_variables = false;
  bool is_partial = false;  ///< Some output lies behind an op that was skipped.
  bool takes_pictures = false;
  bool has_one_answer = false;  ///< The original gave all samples the same, in every output.
  /// The signatures and branches that too few real samples reached: "the signature 'score'".
  std::vector<std::string> unjudged_parts;

  /// The tensors with the lowest `own_snr_db`, worst first.
  std::vector<TensorComparison> worst_layers(size_t count) const;
};

struct ValidationOptions {
  /// Costs one plain run of each model, where comparing every tensor costs several.
  bool outputs_only = false;
  KernelPath path = KernelPath::Fast;

  StateOptions state;
  OutputKinds kinds;
  bool skip_unsupported = false;
};

/// Runs two models on the same samples and compares them. Both must outlive it.
class Validator {
 public:
  /// Refuses models whose inputs and outputs do not correspond, as ErrorKind::BadArgument.
  Validator(const Model& reference, const Model& candidate, const ValidationOptions& options = {});
  Validator(const Validator&) = delete;
  Validator& operator=(const Validator&) = delete;
  ~Validator();

  /// The samples are the reference's. They are spread over the threads, unless the model has state.
  void add(std::span<const Sample> samples);

  /// Refuses when no sample was added.
  Validation result() const;

 private:
  class Pass;
  struct State;
  std::unique_ptr<State> state_;
};

/// `Validation` of wasm/src/types/validation.ts.
void to_json(Json& json, const Validation& validation);

}  // namespace bitpress
