#pragma once

// Float32 matrices that are computed from others when they are read, so that a changed model is as
// light as the original.

#include <functional>
#include <memory>
#include <vector>

#include "core/base/data.h"

namespace bitpress {

using RowChange = std::function<void(size_t row, std::span<float> values)>;

Data with_changed_rows(Data matrix, size_t columns, RowChange change);

/// A fixed orthogonal matrix R whose entries are all of about one size, so that it spreads an
/// outlier over every channel: random signs, then a Hadamard matrix times a Hartley matrix for the
/// odd part of the order.
class Rotation {
 public:
  explicit Rotation(size_t order);

  /// M R, for a matrix M of that many columns.
  Data of_rows(Data matrix) const;

  /// R' M, for one of that many rows. Any read computes all of it, and the last such is kept.
  Data of_columns(Data matrix) const;

 private:
  struct Factors;
  class Columns;

  std::shared_ptr<Factors> factors_;
};

}  // namespace bitpress
