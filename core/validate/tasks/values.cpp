// Regressions, signals and whatever else: each field's error is set against its spread, so that
// neither an offset nor a larger neighbour hides it.

#include <algorithm>
#include <cmath>

#include "core/base/text.h"
#include "core/validate/tasks/task.h"

namespace bitpress {
namespace values {
namespace {

/// Packed fields lie along the last axis or the first. Failing both, the whole output is one field.
enum class Axis : uint8_t { Last, First, Whole };

/// Each has a share for every column, of its count of values.
enum class Moment : uint8_t { Sums, Squares, Noise };

int list_of(Axis axis, Moment moment) {
  return 3 * static_cast<int>(axis) + static_cast<int>(moment);
}

/// A longer axis counts places or classes, not fields with units of their own.
constexpr size_t kMostColumns = 4096;
/// Fewer values do not show a column's spread.
constexpr double kFewestColumnValues = 8;
/// One column in this many is not held to the limit: wide outputs have some that hardly ever fire.
constexpr size_t kSparedColumns = 20;
/// Probabilities share one unit, so a label that no sample raised still has this variance.
constexpr double kLeastProbabilitySpread = 0.02 * 0.02;
/// A row of at least this width that varies by less than this share of its profile is one answer.
constexpr size_t kNarrowestProfile = 8;
constexpr double kLeastVariation = 0.02;
constexpr double kLikeSpreadRatio = 400;

void add_columns(const Compared& seen, Axis axis, size_t extent, Tally& tally) {
  if (extent > kMostColumns) return;
  struct Sums {
    double sum = 0;
    double squares = 0;
    double noise = 0;
  };
  std::vector<Sums> columns(extent);
  const size_t count = seen.expected.size() / extent;
  const size_t run = axis == Axis::Last ? 1 : count;
  const std::span<const float> found = seen.found.empty() ? seen.expected : seen.found;
  for (size_t at = 0; at < found.size();) {
    for (Sums& column : columns) {
      for (const size_t end = at + run; at < end; ++at) {
        const double value = seen.expected[at];
        column.sum += value;
        column.squares += value * value;
        column.noise += (value - found[at]) * (value - found[at]);
      }
    }
  }
  const auto add = [&](Moment moment, double Sums::* field) {
    for (size_t index = extent; index-- > 0;) {
      tally.at(list_of(axis, moment), index).add(columns[index].*field, static_cast<double>(count));
    }
  };
  add(Moment::Sums, &Sums::sum);
  add(Moment::Squares, &Sums::squares);
  if (!seen.found.empty()) add(Moment::Noise, &Sums::noise);
}

void add(const Observation& seen, bool /*is_chosen*/, Tally& tally) {
  const Shape axes = seen.axes();
  add_columns(seen, Axis::Whole, 1, tally);
  if (!axes.empty()) add_columns(seen, Axis::Last, axes.back(), tally);
  if (axes.size() > 1) add_columns(seen, Axis::First, axes.front(), tally);
}

struct Field {
  size_t index = 0;
  double mean = 0;
  double power = 0;
  Share noise;

  /// A constant field has no spread, and is held to its own size.
  double spread() const {
    const double variance = power - mean * mean;
    return variance > 1e-12 * power ? variance : power;
  }
};

/// None if the axis is too long, has too few values, or changes its extent from sample to sample.
std::vector<Field> fields_along(const Tally& tally, Axis axis) {
  const std::span<const Share> sums = tally.list(list_of(axis, Moment::Sums));
  const double samples = tally(list_of(Axis::Whole, Moment::Sums)).samples;
  std::vector<Field> fields;
  if (sums.empty() || sums.back().samples < samples || sums.back().whole < kFewestColumnValues)
    return fields;
  for (size_t index = 0; index < sums.size(); ++index) {
    fields.push_back({index, sums[index].value(),
                      tally(list_of(axis, Moment::Squares), index).value(),
                      tally(list_of(axis, Moment::Noise), index)});
  }
  return fields;
}

/// The variance of the logarithms of their sizes.
double unlikeness(const std::vector<Field>& fields) {
  Share sizes;
  for (const Field& field : fields) {
    if (field.power > 0) sizes.add(std::log(field.power), 1);
  }
  return sizes.samples > 0 ? sizes.part_squares / sizes.samples - sizes.value() * sizes.value()
                           : -1;
}

std::vector<Field> packed_fields(const Tally& tally) {
  std::vector<Field> last = fields_along(tally, Axis::Last);
  std::vector<Field> first = fields_along(tally, Axis::First);
  if (last.empty() && first.empty()) return fields_along(tally, Axis::Whole);
  return unlikeness(last) > unlikeness(first) ? last : first;
}

/// To two significant digits.
std::string size_text(double value) {
  if (!(value > 0)) return "0";
  const double unit = std::pow(10, std::floor(std::log10(value)) - 1);
  return number_text(static_cast<float>(std::round(value / unit) * unit));
}

std::optional<Criterion> spread_criterion(const Tally& tally, const Demands& demands,
                                          Assessment& assessment) {
  std::vector<Field> fields = packed_fields(tally);
  // A field that is always zero may stray no more than the quietest of the others.
  double quietest = INFINITY;
  for (const Field& field : fields) {
    if (field.power > 0) quietest = std::min(quietest, field.spread());
  }
  if (std::isinf(quietest)) return std::nullopt;
  const double least_spread =
      demands.facts.role == OutputRole::Probabilities ? kLeastProbabilitySpread : quietest;
  const auto spread_of = [&](const Field& field) { return std::max(field.spread(), least_spread); };
  const auto snr_of = [&](const Field& one) { return room_db(one.noise.value(), spread_of(one)); };
  std::ranges::stable_sort(fields, {}, snr_of);
  const Field& worst = fields[fields.size() / kSparedColumns];
  const double db = assessment.column_snr_db.emplace(snr_of(worst));

  // The caller's bound is on the share of the variance that is lost, which is one minus R squared.
  const double least_db =
      demands.most_loss ? room_db(*demands.most_loss, 1) : demands.limits.column_snr_db;
  const std::string column = fields.size() > 1 ? concat(" of column ", worst.index) : "";
  Criterion criterion = by_measure(db - least_db, worst.noise.error_db());
  criterion.is_accuracy = true;
  return std::move(criterion).saying(
      concat(snr_text(db), " against the spread", column),
      concat("under ", decimal_text(least_db, 0)),
      concat("Is typically off by ", size_text(std::sqrt(worst.noise.value())),
             " where the original's values", column, " vary by ",
             size_text(std::sqrt(worst.spread()))));
}

Assessment assess(const Tally& tally, const Demands& demands) {
  Assessment assessment;
  if (!demands.fidelity) return assessment;
  if (auto spread = spread_criterion(tally, demands, assessment))
    assessment.criteria.push_back(std::move(*spread));
  Fidelity fidelity = *demands.fidelity;
  if (demands.facts.role == OutputRole::Probabilities) {
    const double noise = tally(list_of(Axis::Whole, Moment::Noise)).value();
    fidelity.snr_db = std::max(fidelity.snr_db, room_db(noise, kLeastProbabilitySpread));
  }
  assessment.criteria.push_back(snr_criterion(fidelity, demands.limits.snr_db));
  return assessment;
}

/// Logits and embeddings hardly move for samples that the model cannot tell apart.
bool has_one_answer(const Tally& tally) {
  const std::vector<Field> fields = fields_along(tally, Axis::Last);
  if (fields.size() < kNarrowestProfile || !tally.list(list_of(Axis::First, Moment::Sums)).empty())
    return false;
  Share means;
  Share variances;
  double largest = 0;
  double smallest = INFINITY;
  for (const Field& field : fields) {
    const double variance = field.power - field.mean * field.mean;
    means.add(field.mean, 1);
    variances.add(variance, 1);
    largest = std::max(largest, variance);
    smallest = std::min(smallest, variance);
  }
  const double profile = means.part_squares / means.samples - means.value() * means.value();
  return largest <= kLikeSpreadRatio * smallest && variances.value() < kLeastVariation * profile;
}

}  // namespace
}  // namespace values

Task values_task() {
  return {OutputKind::Values, values::add,
          [](const Tally&, const OutputFacts&) { return Certainty::Guess; }, values::assess,
          values::has_one_answer};
}

}  // namespace bitpress
