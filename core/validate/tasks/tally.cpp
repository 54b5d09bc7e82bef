#include "core/validate/tasks/tally.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace bitpress {

void Share::add(double sample_part, double sample_whole) {
  *this += {1,
            sample_part,
            sample_whole,
            sample_part * sample_part,
            sample_whole * sample_whole,
            sample_part * sample_whole};
}

Share& Share::operator+=(const Share& more) {
  samples += more.samples;
  part += more.part;
  whole += more.whole;
  part_squares += more.part_squares;
  whole_squares += more.whole_squares;
  products += more.products;
  return *this;
}

double Share::error() const {
  if (whole <= 0) return 0;
  // This is the delta method: it sums how far each sample pulls the ratio.
  const double ratio = value();
  const double pulls = part_squares - 2 * ratio * products + ratio * ratio * whole_squares;
  return std::sqrt(std::max(pulls, 0.0)) / whole;
}

double Share::error_db() const { return value() > 0 ? 10 / std::log(10.0) * error() / value() : 0; }

Share& Tally::at(int list, size_t index) {
  std::vector<Share>& shares = lists_[list];
  if (index >= shares.size()) shares.resize(index + 1);
  return shares[index];
}

Share Tally::operator()(int number, size_t index) const {
  const std::span<const Share> shares = list(number);
  return index < shares.size() ? shares[index] : Share();
}

std::span<const Share> Tally::list(int number) const {
  const auto found = lists_.find(number);
  return found == lists_.end() ? std::span<const Share>() : found->second;
}

void Tally::write_to(std::vector<double>& doubles) const {
  doubles.push_back(static_cast<double>(lists_.size()));
  for (auto [number, shares] : lists_) {
    doubles.insert(doubles.end(),
                   {static_cast<double>(number), static_cast<double>(shares.size())});
    doubles.append_range(doubles_of(std::span(shares)));
  }
}

void Tally::merge(std::span<const double>& doubles) {
  const auto next = [&] {
    double value = 0;
    merge_doubles({&value, 1}, doubles);
    return static_cast<int>(value);
  };
  for (int count = next(); count > 0; --count) {
    std::vector<Share>& shares = lists_[next()];
    const auto size = static_cast<size_t>(next());
    shares.resize(std::max(shares.size(), size));
    merge_doubles(doubles_of(std::span(shares).first(size)), doubles);
  }
}

void merge_doubles(std::span<double> into, std::span<const double>& from) {
  if (from.size() < into.size()) fail(ErrorKind::Internal, "Two tasks compared unlike tensors.");
  for (size_t index = 0; index < into.size(); ++index) into[index] += from[index];
  from = from.subspan(into.size());
}

}  // namespace bitpress
