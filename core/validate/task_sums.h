#pragma once

// One output's error in the terms of the tasks that it might serve. Which one it does serve shows
// only once all samples are seen.

#include <map>
#include <span>
#include <vector>

#include "core/validate/validate.h"
#include "core/validate/watched_outputs.h"

namespace bitpress {

/// Sums that workers exchange as doubles. Reading takes them off the front of the span.
void merge_doubles(std::span<double> into, std::span<const double>& from);

template <class Sums>
std::span<double> doubles_of(std::span<Sums> sums) {
  return {reinterpret_cast<double*>(sums.data()), sums.size_bytes() / sizeof(double)};
}

class TaskSums {
 public:
  explicit TaskSums(OutputRole role) : role_(role) {}

  /// Takes comparable values of this shape. With no candidate, only the reference's spread grows.
  void add(const Shape& shape, std::span<const float> reference, std::span<const float> candidate);

  void write_to(std::vector<double>& doubles);
  void merge(std::span<const double>& doubles);

  /// All but the name and the place. `is_labelled`: the samples' labels are this output's classes.
  OutputFigures figures(bool is_labelled) const;

 private:
  struct Totals {
    double elements = 0;
    double signal = 0;
    double rows = 0;
    double single_rows = 0;
    double unit_rows = 0;
    double distributions = 0;
    double confidence = 0;

    double compared_samples = 0;
    double compared_elements = 0;
    double compared_signal = 0;
    double noise = 0;
    double signal_squares = 0;
    double noise_squares = 0;
    double signal_times_noise = 0;
    double equal_elements = 0;
    double cosine = 0;
    double compared_rows = 0;
    double agreements = 0;
    double divergence = 0;
  };

  struct Column {
    double count = 0;
    double sum = 0;
    double squares = 0;
    double wins = 0;
    double compared = 0;
    double noise = 0;

    double spread() const;
  };

  using Columns = std::vector<Column>;

  bool has_scores() const {
    return role_ == OutputRole::ClassScores || role_ == OutputRole::TokenScores;
  }
  void add_rows(size_t width, std::span<const float> reference, std::span<const float> candidate);
  Columns& columns_at(bool is_last_axis, size_t extent);
  const Columns* fields() const;
  bool looks_like_logits() const;
  OutputKind kind(bool is_labelled) const;
  void find_worst_column(OutputFigures& figures) const;

  OutputRole role_;
  Totals totals_;
  std::map<int, Columns> columns_;  ///< By extent: negative for the first axis, else the last.
};

}  // namespace bitpress
