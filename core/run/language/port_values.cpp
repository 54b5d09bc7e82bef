#include "core/run/language/port_values.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/base/half.h"
#include "core/base/text.h"
#include "core/format/model/decode.h"

namespace bitpress {
namespace {

/// The start and the end of the new tokens in the cache, and the end of all that attention reads.
constexpr size_t kRunParameters = 3;

/// Calls `show` with each column that the run's token number `row` attends to. A ring buffer holds
/// a position at its remainder. Prefill reads the ring before it writes there, so its own tokens
/// have columns behind the ring's.
void visible_columns(TokenRun run, size_t row, size_t columns, size_t window, const auto& show) {
  const size_t tokens = run.ids.size();
  const bool has_own_columns = tokens > 1 && columns > tokens && columns - tokens >= window;
  const size_t ring = has_own_columns ? columns - tokens : columns;
  const size_t end = run.first + row + 1;
  for (size_t position = end - std::min({end, window, ring}); position < end; ++position)
    show(has_own_columns && position >= run.first ? ring + position - run.first : position % ring);
}

template <class Element>
void fill_mask(TokenRun run, size_t columns, size_t window, Element seen, Element hidden,
               MutableByteView into) {
  std::vector<Element> values;
  for (size_t row = 0; row < run.ids.size(); ++row) {
    values.assign(columns, hidden);
    visible_columns(run, row, columns, window, [&](size_t column) { values[column] = seen; });
    std::memcpy(&into[row * columns * sizeof(Element)], values.data(), columns * sizeof(Element));
  }
}

}  // namespace

void fill_port(const Tensor& tensor, const DecoderInput& input, TokenRun run,
               std::optional<size_t> sliding_window, MutableByteView into) {
  const uint64_t count = element_count(tensor.shape);
  const size_t columns = is_mask(input.role) ? tensor.shape.back() : 1;
  const bool fits = input.role == PortRole::Parameters
                        ? count >= kRunParameters
                        : count == uint64_t{columns} * run.ids.size();
  if (!fits) {
    refuse_layout(concat("its input ", in_quotes(input.name), " of shape ",
                         shape_text(tensor.shape), " is not for a run of length ", run.ids.size()));
  }
  if (is_mask(input.role)) {
    const size_t window =
        input.role == PortRole::LocalMask ? sliding_window.value_or(SIZE_MAX) : SIZE_MAX;
    switch (tensor.type) {
      case TensorType::Bool: return fill_mask<uint8_t>(run, columns, window, 1, 0, into);
      case TensorType::Float32: return fill_mask<float>(run, columns, window, 0, -INFINITY, into);
      case TensorType::Float16:
        return fill_mask<uint16_t>(run, columns, window, 0, float_to_float16(-INFINITY), into);
      default:
        refuse_layout(
            concat("the mask ", in_quotes(input.name), " is of type ", name_of(tensor.type)));
    }
  }
  std::vector<int64_t> values(run.ids.begin(), run.ids.end());
  if (input.role == PortRole::Positions) std::iota(values.begin(), values.end(), run.first);
  if (input.role == PortRole::Parameters) {
    const auto start = static_cast<int64_t>(run.first);
    values = {start, start + std::ssize(run.ids), start + std::ssize(run.ids)};
    values.resize(count);
  }
  pack_codes(tensor.type, std::span<const int64_t>(values), into);
}

}  // namespace bitpress
