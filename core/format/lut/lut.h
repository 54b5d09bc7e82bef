#pragma once

// A constant stored as indices into tables of values, as TFLite Micro reads it.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

inline constexpr int kMaxIndexBits = 7;

/// Which table each element of a tensor uses.
class TableLayout {
 public:
  /// One table for each position along `axis`, or one for all.
  TableLayout(const Shape& shape, std::optional<int> axis);

  size_t tables() const { return tables_; }
  size_t elements() const { return elements_; }
  size_t elements_per_table() const { return tables_ == 0 ? 0 : elements_ / tables_; }
  size_t table_of(size_t element) const { return element / run_ % tables_; }

  /// The place in the tensor of a table's `position`-th element.
  size_t element_at(size_t table, size_t position) const {
    return (position / run_ * tables_ + table) * run_ + position % run_;
  }

 private:
  size_t elements_;
  size_t tables_ = 1;
  size_t run_ = 1;  ///< Neighbouring elements that share a table.
};

struct Lut {
  TensorType type = TensorType::Int8;
  Shape shape;
  std::optional<int> axis;
  int index_bits = 0;
  size_t stride = 0;  ///< Entries in each table.
  Data tables;        ///< One after another, in `type`.
  Data indices;       ///< Packed high bit first, the reverse of int4, without padding.

  TableLayout layout() const { return {shape, axis}; }
};

bool can_hold_tables(TensorType type);

/// The axis along which the runtime expects tables: that of the scales, if there are several.
std::optional<int> runtime_table_axis(const Tensor& tensor);

Data pack_indices(std::span<const uint8_t> indices, int index_bits);

/// Refuses a Lut whose width, type or sizes do not fit together.
void check_sizes(const Lut& lut);

/// One index an element. These two also refuse an index past its table.
std::vector<uint8_t> unpack_indices(const Lut& lut);
Data decode(const Lut& lut);

}  // namespace bitpress
