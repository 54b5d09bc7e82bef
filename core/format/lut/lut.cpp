#include "core/format/lut/lut.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace bitpress {
namespace {

uint64_t packed_bytes(uint64_t count, int index_bits) { return (count * index_bits + 7) / 8; }

size_t addressable_elements(const Shape& shape) {
  const int64_t elements = element_count(shape);
  if (elements > limits::kAllocationBytes) {
    fail(ErrorKind::Limit, "it has ", elements, " elements; the limit for look-up tables is ",
         limits::kAllocationBytes);
  }
  return static_cast<size_t>(elements);
}

}  // namespace

TableLayout::TableLayout(const Shape& shape, std::optional<int> axis)
    : elements_(addressable_elements(shape)) {
  if (!axis || elements_ == 0) return;
  if (static_cast<size_t>(*axis) >= shape.size()) {
    fail(ErrorKind::Malformed, "its tables run along axis ", *axis, " of shape ",
         shape_text(shape));
  }
  tables_ = shape[*axis];
  for (size_t inner = *axis + 1; inner < shape.size(); ++inner) run_ *= shape[inner];
}

bool can_hold_tables(TensorType type) {
  using enum TensorType;
  return type == Int8 || type == Int16 || type == Int32 || type == Int64 || type == Float32 ||
         type == Bool;
}

std::optional<int> runtime_table_axis(const Tensor& tensor) {
  if (tensor.quantization.scales.size() > 1) return tensor.quantization.axis;
  return std::nullopt;
}

Data pack_indices(std::span<const uint8_t> indices, int index_bits) {
  Memory packed(packed_bytes(indices.size(), index_bits));
  uint8_t* next = packed.data();
  uint32_t pending = 0;
  int pending_bits = 0;
  for (const uint8_t index : indices) {
    pending = (pending << index_bits | index) & 0xFFFFU;
    pending_bits += index_bits;
    if (pending_bits >= 8) {
      pending_bits -= 8;
      *next++ = static_cast<uint8_t>(pending >> pending_bits);
    }
  }
  if (pending_bits > 0) *next = static_cast<uint8_t>(pending << (8 - pending_bits));
  return Data(std::move(packed));
}

void check_sizes(const Lut& lut) {
  if (lut.index_bits < 1 || lut.index_bits > kMaxIndexBits) {
    fail(ErrorKind::Malformed, "its index width is ", lut.index_bits, " bits, not 1 to ",
         kMaxIndexBits);
  }
  if (!can_hold_tables(lut.type)) {
    fail(ErrorKind::Malformed, "tables cannot hold its type, ", name_of(lut.type));
  }
  const TableLayout layout = lut.layout();
  const uint64_t index_bytes = packed_bytes(layout.elements(), lut.index_bits);
  if (lut.indices.size() < index_bytes) {
    fail(ErrorKind::Malformed, "its indices take ", lut.indices.size(), " bytes, but shape ",
         shape_text(lut.shape), " needs ", index_bytes);
  }
  const uint64_t table_bytes = storage_bytes(lut.type, int64_t{1} * layout.tables() * lut.stride);
  if (lut.stride == 0 || lut.tables.size() < table_bytes) {
    fail(ErrorKind::Malformed, "its ", lut.tables.size(), " bytes of values do not hold ",
         layout.tables(), " tables of ", lut.stride, " entries");
  }
}

std::vector<uint8_t> unpack_indices(const Lut& lut) {
  check_sizes(lut);
  const auto packed = lut.indices.load();
  const uint8_t* next = packed->data();
  std::vector<uint8_t> indices(lut.layout().elements());
  uint32_t pending = 0;
  int pending_bits = 0;
  for (size_t element = 0; element < indices.size(); ++element) {
    if (pending_bits < lut.index_bits) {
      pending = (pending << 8 | *next++) & 0xFFFFU;
      pending_bits += 8;
    }
    pending_bits -= lut.index_bits;
    const uint32_t index = pending >> pending_bits & ((1U << lut.index_bits) - 1);
    if (index >= lut.stride) {
      fail(ErrorKind::Malformed, "element ", element, " has index ", index, ", past its table of ",
           lut.stride, " entries");
    }
    indices[element] = static_cast<uint8_t>(index);
  }
  return indices;
}

Data decode(const Lut& lut) {
  const std::vector<uint8_t> indices = unpack_indices(lut);
  const TableLayout layout = lut.layout();
  const auto tables = lut.tables.load();
  const auto width = static_cast<size_t>(storage_bytes(lut.type, 1));
  Memory values(uint64_t{indices.size()} * width);
  for (size_t element = 0; element < indices.size(); ++element) {
    const size_t entry = layout.table_of(element) * lut.stride + indices[element];
    std::copy_n(tables->data() + entry * width, width, values.data() + element * width);
  }
  return Data(std::move(values));
}

}  // namespace bitpress
