#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace bitpress::op_kernels {

/// Sets `order` to the positions of the `count` largest values, from the largest down. Ties go to
/// the earlier position, and NaNs come last, which keeps the ordering strict.
template <class Number>
void rank_largest(std::span<const Number> values, size_t count, std::vector<int32_t>& order) {
  order.resize(values.size());
  std::iota(order.begin(), order.end(), 0);
  count = std::min(count, order.size());
  std::partial_sort(order.begin(), order.begin() + count, order.end(), [&](int32_t a, int32_t b) {
    const bool a_is_nan = __builtin_isnan(static_cast<double>(values[a]));
    const bool b_is_nan = __builtin_isnan(static_cast<double>(values[b]));
    if (a_is_nan != b_is_nan) return b_is_nan;
    return a_is_nan || values[a] == values[b] ? a < b : values[a] > values[b];
  });
  order.resize(count);
}

}  // namespace bitpress::op_kernels
