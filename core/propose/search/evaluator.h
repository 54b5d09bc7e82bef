// What the search needs to know of a model's errors. One implementation runs samples and compares
// tensors, and the other runs a decoder on text and compares its next tokens.
#pragma once

#include "core/propose/search/precisions.h"
#include "core/propose/search/tuner.h"

namespace bitpress {

/// One unit in one form, with all the other units exact.
struct Probe {
  size_t unit = 0;
  Form form;
};

struct Measured {
  Tuned tuned;
  Model model;
  Score score;
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  /// How many units it can afford to probe.
  virtual size_t most_units() const = 0;

  /// Whether `measure` takes so long that the search should call it once.
  virtual bool is_costly() const = 0;

  /// The float model that the probes start from. Tuning may have added ops to it.
  virtual const Candidate& start() const = 0;

  /// Each probe's error, in a measure in which the errors of different units add up. Gives nothing
  /// for a probe that it cannot run, or has no time for.
  virtual std::vector<std::optional<double>> probe(const PrecisionSpace& space,
                                                   std::span<const Probe> probes,
                                                   const ProgressRange& progress) = 0;

  /// Tunes the recipe if the search asks for that, builds it, and runs it.
  virtual Measured measure(const Recipe& recipe, const ProgressRange& progress) = 0;

  /// The recipe's SNR in dB, without tuning and on a few samples. Where there is no such shortcut,
  /// no recipe is ruled out by it.
  virtual double glance(const Recipe& /*recipe*/, const ProgressRange& /*progress*/) {
    return INFINITY;
  }
};

struct MixRequest {
  Candidate start;  ///< Its recipe says which ops may be quantized, and how they compute.
  Target target;
  const SearchOptions& options;
  Builder build;
  std::vector<Recipe> rivals;  ///< The result is no worse than any of these.
};

}  // namespace bitpress
