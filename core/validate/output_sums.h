#pragma once

#include <span>
#include <vector>

#include "core/validate/metrics.h"
#include "core/validate/output_tallies.h"
#include "core/validate/runner.h"

namespace bitpress {

/// Adds up how two models' outputs differ, sample by sample.
class OutputSums {
 public:
  /// The reference must outlive it.
  OutputSums(const Model& reference, std::span<const StateLink> links, const OutputKinds& kinds);
  OutputSums(const Model& reference, std::vector<WatchedOutput> watched);

  void add(const Sample& sample, const Outputs& given, Outputs found);

  /// For a sample that only the reference ran on. Errors are set against the spread of all.
  void add_reference(const Sample& sample, const Outputs& given);

  /// Moves all that was added to the end of `doubles`, for `merge` of another of the same model.
  void take(std::vector<double>& doubles);
  void merge(std::span<const double>& doubles);

  /// Without `tensors`.
  Validation result() const;

  /// Whether the reference gave all the caller's samples the same answer, in every output.
  bool has_one_answer() const;

  /// The branches with weights that too few of the caller's samples took in the reference.
  std::vector<SubgraphIndex> rare_branches() const;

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

  /// One for each `SampleRole`.
  using TalliesByRole = std::array<OutputTallies, 3>;

  void add_to_tasks(const Sample& sample, const Outputs& expected, const Outputs* found);
  void add_label(const Sample& sample, const Outputs& expected, const Outputs& found);
  double all_box_errors() const;
  void keep_worst(Difference difference);
  const OutputTallies& tallies_of(size_t number, SampleRole role) const;
  OutputFacts facts_of(size_t number) const;
  std::vector<OutputKind> kinds_of(size_t number, SampleRole role) const;
  bool is_read_with_scores(size_t number, SampleRole role) const;
  OutputFigures figures_of(size_t number, SampleRole role) const;
  std::vector<std::string> unjudged_parts() const;

  const Model& reference_;
  std::vector<WatchedOutput> watched_;
  Counts counts_;
  std::vector<MetricSums> metrics_;
  std::vector<TalliesByRole> tallies_;
  std::vector<Difference> worst_;
};

/// Joins the passes of a model with variables, reset and carried, keeping the figures of both.
void add_pass(Validation& validation, Validation pass, bool is_carried);

}  // namespace bitpress
