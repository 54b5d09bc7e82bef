#pragma once

#include <span>
#include <vector>

#include "core/validate/metrics.h"
#include "core/validate/runner.h"
#include "core/validate/task_sums.h"

namespace bitpress {

/// Adds up how two models' outputs differ, sample by sample.
class OutputSums {
 public:
  /// The reference must outlive it.
  OutputSums(const Model& reference, std::span<const StateLink> links);

  void add(const Sample& sample, const Outputs& expected, Outputs found);

  /// For a sample that only the reference ran on. Errors are set against the spread of all.
  void add_reference(const Outputs& expected);

  /// Moves all that was added to the end of `doubles`, for `merge` of another of the same model.
  void take(std::vector<double>& doubles);
  void merge(std::span<const double>& doubles);

  /// Without `tensors`.
  Validation result() const;

 private:
  struct Counts {
    double samples = 0;
    double labelled = 0;
    double reference_hits = 0;
    double candidate_hits = 0;
    double changed_hits = 0;
    double unreached = 0;
  };

  struct Difference {
    double size = 0;
    double sample = 0;
  };

  void keep_worst(Difference difference);

  const Model& reference_;
  std::vector<WatchedOutput> watched_;
  Counts counts_;
  std::vector<MetricSums> metrics_;
  std::vector<TaskSums> tasks_;
  std::vector<Difference> worst_;
};

/// Joins the passes of a model with variables, reset and carried, keeping the figures of both.
void add_pass(Validation& validation, Validation pass, bool is_carried);

}  // namespace bitpress
