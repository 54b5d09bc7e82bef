#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/rules/recipe/resolve.h"
#include "core/run/calibrate/state_links.h"
#include "core/run/runtime/kernel.h"
#include "core/run/runtime/sample.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

struct CalibrationOptions {
  /// Says which tensors need histograms, Hessians or mean squares. Null for ranges alone.
  const ResolvedRecipe* settings = nullptr;
  bool all_histograms = false;
  /// For statistics that are saved. A job that has the samples fits one layer at a time instead.
  bool hessians = false;

  /// Set for a moving average of each sample's range, to the weight of the past, from 0 to 1.
  std::optional<float> moving_average;

  StateOptions state;
  KernelPath path = KernelPath::Fast;
};

/// How far one tensor reached in the two samples that took it furthest.
struct Reach {
  TensorRef tensor;
  float first = 0;
  float second = 0;
  std::string origin;  ///< Of the first.
};

/// What calibration saw besides the statistics.
struct CalibrationNotes {
  int64_t samples = 0;
  std::vector<Reach> reaches;
  std::vector<Warning> warnings;
};

void merge(CalibrationNotes& into, const CalibrationNotes& more);

/// The notes' own warnings, a sample that alone sets a range, and tensors that no sample reached.
std::vector<Warning> calibration_warnings(const Model& model, const Statistics& statistics,
                                          const CalibrationNotes& notes);

/// Runs a normalized model on samples, in memory that does not grow with their number. The model
/// must outlive it; the options need not.
class Calibrator {
 public:
  /// `earlier` is where an earlier run left off.
  Calibrator(const Model& model, const CalibrationOptions& options, Statistics earlier = {});
  Calibrator(const Calibrator&) = delete;
  Calibrator& operator=(const Calibrator&) = delete;
  ~Calibrator();

  /// Spreads the samples over the threads, unless their order could change a bit of the result.
  /// Refuses a NaN or an infinity in an input as ErrorKind::BadData. `proceed` is told the share
  /// that is done, on any thread, and can end the work early.
  void add(std::span<const Sample> samples,
           const std::function<bool(double share)>& proceed = nullptr);

  /// Once, after the last sample: Hessians are too large to copy.
  Statistics take_statistics();
  CalibrationNotes notes() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace bitpress
