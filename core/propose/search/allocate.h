// Spends a budget on the parts of a model where it removes the most error. Every search that mixes
// forms goes through this, whatever it counts as expense and as error.
#pragma once

#include <cstdint>
#include <vector>

namespace bitpress {

struct Option {
  double expense = 0;
  double error = 0;  ///< The errors of different parts add up.

  /// The bits of its activations, or 0 for floats. Neighbours that differ need a conversion.
  uint8_t activation_bits = 0;
};

struct Part {
  std::vector<Option> options;    ///< Not empty.
  double conversion_expense = 0;  ///< Of converting what it takes over from the part before it.
};

struct Allocation {
  std::vector<size_t> picks;  ///< For each part, the place of its option.
  double expense = 0;         ///< Over that of the cheapest allocation.
  double error = 0;
};

class Allocator {
 public:
  /// The parts are in run order.
  explicit Allocator(std::vector<Part> parts);

  /// The least error for at most this expense.
  Allocation within(double budget) const;

  /// The least budget that brings the error down to `error`, or as near as can be.
  double budget_for(double error) const;

 private:
  Allocation totalled(std::vector<size_t> picks) const;
  double conversion(size_t part, size_t pick_before, size_t pick) const;
  Allocation at_price(double price) const;
  Allocation topped_up(Allocation allocation, double budget) const;

  std::vector<Part> parts_;
  double least_expense_ = 0;
};

}  // namespace bitpress
