#include "core/validate/task_sums.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

/// A longer axis counts places or classes, not fields with units of their own.
constexpr size_t kMostColumns = 4096;
/// Fewer values do not show a column's spread.
constexpr double kFewestColumnValues = 8;
/// One column in this many may be passed over: wide outputs have some that hardly ever fire.
constexpr size_t kSparedColumns = 20;
/// One code of an 8-bit softmax. Added to both sides, it keeps a rounded zero from being infinite.
constexpr double kProbabilityStep = 1.0 / 256;
/// Logits share one unit, and are logarithms of odds. Both bounds are of variances.
constexpr double kLogitSpreadRatio = 400;
constexpr double kLargestLogitSpread = 900;

size_t best_index(std::span<const float> scores) {
  return std::ranges::max_element(scores) - scores.begin();
}

bool is_distribution(std::span<const float> row) {
  return std::ranges::min(row) >= 0 &&
         std::abs(std::ranges::fold_left(row, 0.0, std::plus()) - 1) < 0.05;
}

/// The logarithm of a softmax's denominator.
double log_partition(std::span<const float> logits) {
  const float top = std::ranges::max(logits);
  double sum = 0;
  for (const float logit : logits) sum += std::exp(logit - top);
  return top + std::log(sum);
}

double divergence_of_logits(std::span<const float> reference, std::span<const float> candidate,
                            double partition) {
  double sum = log_partition(candidate) - partition;
  for (size_t index = 0; index < reference.size(); ++index) {
    sum += double{std::exp(static_cast<float>(reference[index] - partition))} *
           (reference[index] - candidate[index]);
  }
  return std::max(sum, 0.0);
}

double divergence_of_distributions(std::span<const float> reference,
                                   std::span<const float> candidate) {
  double sum = 0;
  for (size_t index = 0; index < reference.size(); ++index) {
    const double p = reference[index] + kProbabilityStep;
    const double q = std::max(candidate[index], 0.0F) + kProbabilityStep;
    sum += p * std::log(p / q) - p + q;
  }
  return sum;
}

}  // namespace

void merge_doubles(std::span<double> into, std::span<const double>& from) {
  if (from.size() < into.size()) fail(ErrorKind::Internal, "The workers compared unlike tensors.");
  for (size_t index = 0; index < into.size(); ++index) into[index] += from[index];
  from = from.subspan(into.size());
}

/// A constant column has no spread, and is held to its own size.
double TaskSums::Column::spread() const {
  const double power = squares / count;
  const double variance = power - (sum / count) * (sum / count);
  return variance > 1e-10 * power ? variance : power;
}

TaskSums::Columns& TaskSums::columns_at(bool is_last_axis, size_t extent) {
  Columns& columns = columns_[static_cast<int>(extent) * (is_last_axis ? 1 : -1)];
  columns.resize(extent);
  return columns;
}

void TaskSums::add(const Shape& shape, std::span<const float> reference,
                   std::span<const float> candidate) {
  if (reference.empty()) return;
  const Energy energy = energy_of(reference, candidate.empty() ? reference : candidate);
  totals_.elements += static_cast<double>(reference.size());
  totals_.signal += energy.signal;
  if (!candidate.empty()) {
    totals_.compared_samples += 1;
    totals_.compared_elements += static_cast<double>(reference.size());
    totals_.compared_signal += energy.signal;
    totals_.noise += energy.noise;
    totals_.signal_squares += energy.signal * energy.signal;
    totals_.noise_squares += energy.noise * energy.noise;
    totals_.signal_times_noise += energy.signal * energy.noise;
    totals_.cosine += cosine_of(energy);
    for (size_t index = 0; index < reference.size(); ++index) {
      totals_.equal_elements += reference[index] == candidate[index] ? 1 : 0;
    }
  }

  // A dynamic output that came out longer in one model has lost its shape.
  Shape axes = element_count(shape) == reference.size() ? shape : Shape();
  std::erase(axes, 1);
  const size_t width = axes.empty() ? 1 : axes.back();
  const auto add_columns = [&](bool is_last_axis, size_t extent) {
    if (extent > kMostColumns) return;
    Columns& columns = columns_at(is_last_axis, extent);
    const size_t run = is_last_axis ? 1 : reference.size() / extent;
    for (size_t index = 0; index < reference.size(); ++index) {
      Column& column = columns[index / run % extent];
      const double value = reference[index];
      column.count += 1;
      column.sum += value;
      column.squares += value * value;
      if (candidate.empty()) continue;
      column.compared += 1;
      column.noise += (value - candidate[index]) * (value - candidate[index]);
    }
  };
  add_columns(true, width);
  if (axes.size() > 1) add_columns(false, axes.front());

  if (axes.size() == 1) {
    totals_.single_rows += 1;
    totals_.unit_rows += std::abs(energy.signal - 1) < 0.01 ? 1 : 0;
  }
  if (width > 1 && (axes.size() == 1 || has_scores())) {
    add_rows(width, reference, candidate);
  }
}

void TaskSums::add_rows(size_t width, std::span<const float> reference,
                        std::span<const float> candidate) {
  for (size_t first = 0; first < reference.size(); first += width) {
    const auto row = reference.subspan(first, width);
    const size_t best = best_index(row);
    const bool has_probabilities = is_distribution(row);
    const double partition = has_probabilities ? 0 : log_partition(row);
    totals_.rows += 1;
    totals_.distributions += has_probabilities ? 1 : 0;
    totals_.confidence += has_probabilities ? row[best] : std::exp(row[best] - partition);
    if (width <= kMostColumns) columns_at(true, width)[best].wins += 1;
    if (candidate.empty()) continue;
    const auto found = candidate.subspan(first, width);
    totals_.compared_rows += 1;
    totals_.agreements += best_index(found) == best ? 1 : 0;
    totals_.divergence += has_probabilities ? divergence_of_distributions(row, found)
                                            : divergence_of_logits(row, found, partition);
  }
}

void TaskSums::write_to(std::vector<double>& doubles) {
  doubles.append_range(doubles_of(std::span(&totals_, 1)));
  doubles.push_back(static_cast<double>(columns_.size()));
  for (auto& [key, columns] : columns_) {
    doubles.push_back(key);
    doubles.append_range(doubles_of(std::span(columns)));
  }
}

void TaskSums::merge(std::span<const double>& doubles) {
  const auto next = [&] {
    double value = 0;
    merge_doubles({&value, 1}, doubles);
    return static_cast<int>(value);
  };
  merge_doubles(doubles_of(std::span(&totals_, 1)), doubles);
  for (int count = next(); count > 0; --count) {
    const int key = next();
    merge_doubles(doubles_of(std::span(columns_at(key > 0, std::abs(key)))), doubles);
  }
}

/// Packed fields lie along the first axis or the last: the one whose slices differ most in size.
const TaskSums::Columns* TaskSums::fields() const {
  const Columns* most_unlike = nullptr;
  double largest_variance = -1;
  for (const auto& [key, columns] : columns_) {
    // An axis whose extent changes from sample to sample holds no fields.
    if (columns[0].count * static_cast<double>(columns.size()) < totals_.elements) continue;
    Column sizes;
    for (const Column& column : columns) {
      if (column.squares == 0) continue;
      sizes.count += 1;
      sizes.sum += std::log(column.squares);
      sizes.squares += std::log(column.squares) * std::log(column.squares);
    }
    if (sizes.count == 0) continue;
    const double variance = (sizes.squares - sizes.sum * sizes.sum / sizes.count) / sizes.count;
    if (variance <= largest_variance) continue;
    most_unlike = &columns;
    largest_variance = variance;
  }
  return most_unlike;
}

/// A trained classifier favours one class, and not always the same one. A regression or an
/// embedding that passes for one is still held to a limit on its noise.
bool TaskSums::looks_like_logits() const {
  const double width = totals_.elements / totals_.rows;
  if (totals_.confidence / totals_.rows < 0.3 + 0.9 / width) return false;
  const Columns* columns = fields();
  if (columns == nullptr) return true;
  double least = INFINITY;
  double most = 0;
  for (const Column& column : *columns) {
    if (column.wins == totals_.rows) return false;
    least = std::min(least, column.spread());
    most = std::max(most, column.spread());
  }
  return most <= kLargestLogitSpread &&
         (most <= kLogitSpreadRatio * least || totals_.rows < kFewestColumnValues);
}

OutputKind TaskSums::kind(bool is_labelled) const {
  if (role_ == OutputRole::State) return OutputKind::State;
  if (role_ == OutputRole::Derived) return OutputKind::Derived;
  if (totals_.signal == 0) return OutputKind::Silent;
  if (role_ == OutputRole::Indices) return OutputKind::Indices;
  if (totals_.compared_rows == 0) return OutputKind::Values;
  if (has_scores() || is_labelled || totals_.distributions == totals_.rows) {
    return OutputKind::Classes;
  }
  if (totals_.unit_rows == totals_.single_rows) return OutputKind::Embedding;
  return looks_like_logits() ? OutputKind::Classes : OutputKind::Values;
}

void TaskSums::find_worst_column(OutputFigures& figures) const {
  const Columns* columns = fields();
  if (columns == nullptr || columns->front().count < kFewestColumnValues) return;
  std::vector<std::pair<double, size_t>> ranked;
  for (size_t index = 0; index < columns->size(); ++index) {
    const Column& column = (*columns)[index];
    if (column.squares == 0 || column.compared == 0) continue;
    ranked.emplace_back(snr_db(column.spread(), column.noise / column.compared), index);
  }
  if (ranked.empty()) return;
  std::ranges::sort(ranked);
  std::tie(figures.column_snr_db, figures.column) = ranked[ranked.size() / kSparedColumns];
}

OutputFigures TaskSums::figures(bool is_labelled) const {
  const Totals& sums = totals_;
  OutputFigures figures{
      .kind = kind(is_labelled),
      .scores_tokens = role_ == OutputRole::TokenScores && sums.compared_rows > 0,
      .snr_db = snr_db(sums.signal / sums.elements, sums.noise / sums.compared_elements),
      .cosine = sums.cosine / sums.compared_samples};
  if (sums.noise > 0 && sums.compared_signal > 0) {
    // By the delta method: how far each sample pulls the ratio of the two sums.
    const double variance = sums.signal_squares / (sums.compared_signal * sums.compared_signal) +
                            sums.noise_squares / (sums.noise * sums.noise) -
                            2 * sums.signal_times_noise / (sums.compared_signal * sums.noise);
    figures.snr_error_db = 10 / std::log(10.0) * std::sqrt(std::max(variance, 0.0));
  }
  if (figures.kind == OutputKind::Indices) {
    figures.answers = sums.compared_elements;
    figures.agreement = sums.equal_elements / sums.compared_elements;
  } else if (figures.kind == OutputKind::Classes) {
    figures.answers = sums.compared_rows;
    figures.agreement = sums.agreements / sums.compared_rows;
    figures.divergence = sums.divergence / sums.compared_rows;
  } else if (figures.kind == OutputKind::Values) {
    find_worst_column(figures);
  }
  return figures;
}

}  // namespace bitpress
