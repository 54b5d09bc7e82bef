#include "core/format/model/shape.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace bitpress {

int64_t element_count(const Shape& shape) {
  if (shape.size() > limits::kRank) {
    fail(ErrorKind::Limit, "A shape has ", shape.size(), " axes; the limit is ", limits::kRank);
  }
  // Zero extents are left out of the bound, so that every partial product is in range too.
  int64_t bound = 1;
  bool has_no_elements = false;
  for (const int32_t extent : shape) {
    if (extent < 0)
      fail(ErrorKind::Malformed, "Shape ", shape_text(shape), " has a negative extent");
    has_no_elements |= extent == 0;
    if (__builtin_mul_overflow(bound, std::max(extent, 1), &bound) ||
        bound > limits::kTensorElements) {
      fail(ErrorKind::Limit, "Shape ", shape_text(shape), " is past the limit of ",
           limits::kTensorElements, " elements");
    }
  }
  return has_no_elements ? 0 : bound;
}

std::string shape_text(const Shape& shape) {
  std::string text;
  for (const int32_t extent : shape) text += concat(text.empty() ? "" : ", ", extent);
  return concat('[', text, ']');
}

}  // namespace bitpress
