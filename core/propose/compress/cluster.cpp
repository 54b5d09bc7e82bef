#include "core/propose/compress/cluster.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bitpress {
namespace {

constexpr size_t kMaxPoints = 4096;

/// Pools each run of neighbours with equal `key` into one point at their mean.
template <class Key>
std::vector<WeightedValue> pool(const std::vector<WeightedValue>& ascending, Key key) {
  std::vector<WeightedValue> points;
  for (size_t i = 0; i < ascending.size(); ++i) {
    const auto [value, weight] = ascending[i];
    if (i == 0 || key(value) != key(ascending[i - 1].value)) points.push_back({value, 0});
    points.back().weight += weight;
    points.back().value += (value - points.back().value) * weight / points.back().weight;
  }
  return points;
}

/// The center and the error of any run of points, in constant time.
class Runs {
 public:
  Runs(const std::vector<WeightedValue>& points, bool whole_numbers)
      : sums_(points.size() + 1), whole_numbers_(whole_numbers) {
    for (size_t i = 0; i < points.size(); ++i) {
      const auto [value, weight] = points[i];
      sums_[i + 1] = {sums_[i].weight + weight, sums_[i].moment + weight * value};
    }
  }

  double center(size_t begin, size_t end) const {
    const double mean =
        (sums_[end].moment - sums_[begin].moment) / (sums_[end].weight - sums_[begin].weight);
    return whole_numbers_ ? std::round(mean) : mean;
  }

  /// Leaves out the sum of squares, which is the same for every partition.
  double cost(size_t begin, size_t end) const {
    const double at = center(begin, end);
    return at * (at * (sums_[end].weight - sums_[begin].weight) -
                 2 * (sums_[end].moment - sums_[begin].moment));
  }

 private:
  struct Sums {
    double weight = 0;
    double moment = 0;
  };

  std::vector<Sums> sums_;
  bool whole_numbers_;
};

/// One more cluster for every prefix of the points. The best start of the last cluster never moves
/// left as the prefix grows, so halving the prefixes halves the starts to try.
struct Step {
  const Runs& runs;
  const std::vector<double>& previous_cost;
  std::vector<double>& cost;
  std::vector<size_t>& start;

  void solve(size_t first_end, size_t last_end, size_t first_start, size_t last_start) const {
    if (first_end > last_end) return;
    const size_t end = (first_end + last_end) / 2;
    cost[end] = std::numeric_limits<double>::infinity();
    start[end] = first_start;
    for (size_t begin = first_start; begin <= std::min(last_start, end - 1); ++begin) {
      const double total = previous_cost[begin] + runs.cost(begin, end);
      if (total < cost[end]) {
        cost[end] = total;
        start[end] = begin;
      }
    }
    solve(first_end, end - 1, first_start, start[end]);
    solve(end + 1, last_end, start[end], last_start);
  }
};

}  // namespace

std::vector<double> optimal_centers(std::vector<WeightedValue> values, size_t count,
                                    bool whole_numbers) {
  std::ranges::sort(values, {}, &WeightedValue::value);
  std::vector<WeightedValue> points = pool(values, [](double value) { return value; });
  if (points.size() > kMaxPoints) {
    const double low = points.front().value;
    const double step = (points.back().value - low) / (kMaxPoints - 1);
    points = pool(points, [&](double value) { return std::floor((value - low) / step); });
  }
  const size_t size = points.size();
  count = std::min(count, size);
  const Runs runs(points, whole_numbers);

  std::vector<double> cost(size + 1);
  for (size_t end = 1; end <= size; ++end) cost[end] = runs.cost(0, end);
  std::vector<std::vector<size_t>> starts(count, std::vector<size_t>(size + 1));
  for (size_t cluster = 1; cluster < count; ++cluster) {
    const std::vector<double> previous_cost = cost;
    Step{runs, previous_cost, cost, starts[cluster]}.solve(cluster + 1, size, cluster, size - 1);
  }

  std::vector<double> centers(count);
  for (size_t cluster = count, end = size; cluster-- > 0; end = starts[cluster][end]) {
    centers[cluster] = runs.center(starts[cluster][end], end);
  }
  return centers;
}

size_t nearest_center(std::span<const double> centers, double value) {
  const size_t above = std::ranges::lower_bound(centers, value) - centers.begin();
  if (above == 0) return 0;
  if (above == centers.size()) return above - 1;
  return value - centers[above - 1] <= centers[above] - value ? above - 1 : above;
}

}  // namespace bitpress
