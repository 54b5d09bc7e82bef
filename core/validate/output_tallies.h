#pragma once

#include <array>

#include "core/validate/validate.h"

namespace bitpress {

/// What every task has added up for one output, and the choice among those tasks.
class OutputTallies {
 public:
  /// With a kind from the caller, only that task is asked.
  void add(const Observation& seen, std::optional<OutputKind> chosen);

  /// For an inner tensor, of which only the plain difference is needed.
  void add_difference(const Compared& seen);

  void write_to(std::vector<double>& doubles) const;
  void merge(std::span<const double>& doubles);

  /// How many samples both models ran on, and how many the original did.
  int64_t compared_samples() const;
  int64_t seen_samples() const;
  Fidelity fidelity() const;

  /// The one certain task, or else all that are possible, the most particular first.
  std::vector<OutputKind> recognize(const OutputFacts& facts) const;

  const Tally& operator[](OutputKind kind) const { return tasks_[static_cast<size_t>(kind)]; }

 private:
  Tally difference_;
  std::array<Tally, static_cast<size_t>(OutputKind::State)> tasks_;
};

}  // namespace bitpress
