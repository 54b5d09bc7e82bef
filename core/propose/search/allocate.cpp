#include "core/propose/search/allocate.h"

#include <algorithm>
#include <cmath>

namespace bitpress {
namespace {

/// The price of a unit of expense, in error, is searched between these powers of two.
constexpr double kLowestPriceExponent = -120;
constexpr double kHighestPriceExponent = 80;
constexpr int kPriceSteps = 24;

}  // namespace

Allocator::Allocator(std::vector<Part> parts) : parts_(std::move(parts)) {
  least_expense_ = at_price(std::exp2(kHighestPriceExponent)).expense;
}

double Allocator::conversion(size_t part, size_t pick_before, size_t pick) const {
  const bool converts = part > 0 && parts_[part - 1].options[pick_before].activation_bits !=
                                        parts_[part].options[pick].activation_bits;
  return converts ? parts_[part].conversion_expense : 0;
}

Allocation Allocator::totalled(std::vector<size_t> picks) const {
  Allocation allocation{std::move(picks)};
  size_t before = 0;
  for (size_t part = 0; part < parts_.size(); ++part) {
    const size_t pick = allocation.picks[part];
    allocation.expense += parts_[part].options[pick].expense + conversion(part, before, pick);
    allocation.error += parts_[part].options[pick].error;
    before = pick;
  }
  allocation.expense -= least_expense_;
  return allocation;
}

/// The least sum of error and priced expense. Conversions tie each part to its neighbours, so this
/// is a shortest path through the options, which widens whole regions and not scattered layers.
Allocation Allocator::at_price(double price) const {
  std::vector<std::vector<size_t>> came_from;
  std::vector<double> sums{0};
  for (size_t part = 0; part < parts_.size(); ++part) {
    const std::vector<Option>& options = parts_[part].options;
    std::vector<double> next(options.size(), INFINITY);
    std::vector<size_t>& sources = came_from.emplace_back(options.size());
    for (size_t pick = 0; pick < options.size(); ++pick) {
      for (size_t before = 0; before < sums.size(); ++before) {
        const double sum = sums[before] + options[pick].error +
                           price * (options[pick].expense + conversion(part, before, pick));
        if (sum >= next[pick]) continue;
        next[pick] = sum;
        sources[pick] = before;
      }
    }
    sums = std::move(next);
  }
  std::vector<size_t> picks(parts_.size());
  size_t pick = std::ranges::min_element(sums) - sums.begin();
  for (size_t part = parts_.size(); part-- > 0; pick = came_from[part][pick]) picks[part] = pick;
  return totalled(std::move(picks));
}

/// A price leaves some of the budget unspent. That goes to the single steps that still fit.
Allocation Allocator::topped_up(Allocation allocation, double budget) const {
  while (true) {
    const std::vector<size_t>& held = allocation.picks;
    const auto expense_of = [&](size_t part, size_t pick) {
      return parts_[part].options[pick].expense +
             (part > 0 ? conversion(part, held[part - 1], pick) : 0) +
             (part + 1 < held.size() ? conversion(part + 1, pick, held[part + 1]) : 0);
    };
    std::pair<size_t, size_t> best;
    double best_rate = 0;
    for (size_t part = 0; part < parts_.size(); ++part) {
      const std::vector<Option>& options = parts_[part].options;
      for (size_t pick = 0; pick < options.size(); ++pick) {
        const double added = expense_of(part, pick) - expense_of(part, held[part]);
        const double rate =
            (options[held[part]].error - options[pick].error) / std::max(added, 1.0);
        if (allocation.expense + added > budget || rate <= best_rate) continue;
        best = {part, pick};
        best_rate = rate;
      }
    }
    if (best_rate == 0) return allocation;
    allocation.picks[best.first] = best.second;
    allocation = totalled(std::move(allocation.picks));
  }
}

Allocation Allocator::within(double budget) const {
  double low = kLowestPriceExponent;
  double high = kHighestPriceExponent;
  for (int step = 0; step < kPriceSteps; ++step) {
    const double middle = (low + high) / 2;
    (at_price(std::exp2(middle)).expense <= budget ? high : low) = middle;
  }
  return topped_up(at_price(std::exp2(high)), budget);
}

double Allocator::budget_for(double error) const {
  if (within(0).error <= error) return 0;
  double enough = within(INFINITY).expense;
  for (double short_of = 0; enough - short_of > 1;) {
    const double middle = (short_of + enough) / 2;
    (within(middle).error <= error ? enough : short_of) = middle;
  }
  return enough;
}

}  // namespace bitpress
