#pragma once

// What a task adds up. It holds nothing but sums, so that the tallies of any two sets of samples
// merge, and its size does not grow with the samples.

#include <map>
#include <span>
#include <vector>

namespace bitpress {

/// A part and its whole, added once a sample: lost boxes of all boxes, or noise of signal.
struct Share {
  double samples = 0;
  double part = 0;
  double whole = 0;
  double part_squares = 0;
  double whole_squares = 0;
  double products = 0;

  void add(double sample_part, double sample_whole);
  Share& operator+=(const Share& more);

  /// 0 when there is no whole.
  double value() const { return whole > 0 ? part / whole : 0; }

  /// One standard error of `value`, from how the samples differ.
  double error() const;

  /// The same in decibels, for a ratio of powers.
  double error_db() const;
};

/// Lists of shares, such as one for each class. Each task numbers its own lists.
class Tally {
 public:
  Share& at(int list, size_t index = 0);

  /// An empty share where nothing was added.
  Share operator()(int list, size_t index = 0) const;
  std::span<const Share> list(int number) const;

  /// `merge` reads what `write_to` appended, and takes it off the front of the span.
  void write_to(std::vector<double>& doubles) const;
  void merge(std::span<const double>& doubles);

 private:
  std::map<int, std::vector<Share>> lists_;
};

/// Adds the front of `from` to `into`, and takes it off.
void merge_doubles(std::span<double> into, std::span<const double>& from);

/// For structs that hold doubles alone.
template <class Sums>
std::span<double> doubles_of(std::span<Sums> sums) {
  return {reinterpret_cast<double*>(sums.data()), sums.size_bytes() / sizeof(double)};
}

}  // namespace bitpress
