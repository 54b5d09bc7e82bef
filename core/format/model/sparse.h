#pragma once

#include <cstdint>

#include "core/format/model/model.h"

namespace bitpress {

/// How many values a sparse tensor stores. Refuses sparsity that does not fit the shape.
int64_t stored_element_count(const Sparsity& sparsity, const Shape& shape);

/// All of a sparse tensor's elements, with zero bytes where none is stored.
Memory densify(const Tensor& tensor, ByteView stored);

}  // namespace bitpress
