#pragma once

// Holds the outputs of the official runtime to the same limits as those of our interpreter.

#include "core/validate/runner.h"
#include "core/validate/verdict.h"

namespace bitpress {

/// Real values, by the original's output tensor.
using PortValues = std::map<TensorIndex, std::vector<float>>;

struct RuntimeRun {
  const Model& original;
  const Model& result;
  std::span<const Sample> samples;
  Basis basis = Basis::None;
  StateOptions state;
  Thresholds thresholds;
  /// What the runtime gave for each sample.
  std::span<const PortValues> expected;
  std::span<const PortValues> found;
  /// Our interpreter has passed the result on more samples, with outputs up to this SNR.
  std::optional<double> known_snr_db;
};

struct RuntimeVerdict {
  Validation on_runtime;
  Verdict verdict;
  /// Our interpreter's figures on the same samples. It is run only where the runtime's are poor.
  std::optional<Validation> in_interpreter;
  /// The runtime's outputs break a limit that ours keep, or are far worse than ours.
  bool is_fault = false;
  /// They are worse than ours or near a limit, so that more samples are worth running.
  bool is_suspect = false;
};

RuntimeVerdict judge_runtime(const RuntimeRun& run);

/// The verdict on a result that the runtime does not run correctly. `fault` is a sentence on how.
Verdict runtime_fault(const std::string& fault);
std::string runtime_fault_advice(bool is_auto);

}  // namespace bitpress
