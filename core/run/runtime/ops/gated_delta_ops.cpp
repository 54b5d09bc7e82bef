// The gated delta rule of linear attention, a custom op that LiteRT-LM registers. Each head keeps a
// matrix that maps keys to values. A token lets it decay, moves what it gives for the token's key
// towards the token's value, and then reads it with the query.

#include <algorithm>
#include <cmath>

#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

struct DeltaToken {
  const float* query = nullptr;
  const float* key = nullptr;
  const float* value = nullptr;
  float rate = 0;
  float decay = 0;
};

/// `state` has a row for each channel of the key. `change` is room for one row.
void apply_delta_rule(const DeltaToken& token, std::span<float> state, std::span<float> change,
                      float* output) {
  const size_t width = change.size();
  const size_t rows = state.size() / width;
  std::ranges::fill(change, 0.0F);
  for (size_t row = 0; row < rows; ++row) {
    float* cells = &state[row * width];
    const float key = token.key[row];
    for (size_t at = 0; at < width; ++at) change[at] += key * (cells[at] *= token.decay);
  }
  for (size_t at = 0; at < width; ++at) change[at] = token.rate * (token.value[at] - change[at]);
  std::fill_n(output, width, 0.0F);
  for (size_t row = 0; row < rows; ++row) {
    float* cells = &state[row * width];
    const float key = token.key[row];
    const float query = token.query[row];
    for (size_t at = 0; at < width; ++at) output[at] += query * (cells[at] += key * change[at]);
  }
}

/// Queries, keys and values are [batch, heads, tokens, depth], and neighbouring heads of values
/// share one of queries and keys. Then come the rates, the decays' logarithms and the state.
Run gated_delta_update(OpContext& context) {
  for (int position = 0; position < 6; ++position)
    require_type(context.input(position), {TensorType::Float32});
  const Value& keys = context.input(1);
  const Value& values = context.input(2);
  require_rank(keys, 4);
  require_rank(values, 4);
  const int32_t batches = values.shape[0];
  const int32_t heads = values.shape[1];
  const int32_t tokens = values.shape[2];
  const int32_t key_heads = keys.shape[1];
  require(key_heads > 0 && heads % key_heads == 0 && keys.shape[3] > 0 && values.shape[3] > 0,
          "keys of shape ", keys.shape, " do not fit values of shape ", values.shape);
  for (const int position : {0, 1})
    require_shape(context.input(position), {batches, key_heads, tokens, keys.shape[3]});
  for (const int position : {3, 4})
    require_shape(context.input(position), {batches, heads, tokens});
  const Shape state_shape{batches, heads, keys.shape[3], values.shape[3]};
  require_shape(context.input(5), state_shape);
  resize_like(context, values, values.shape);
  resize_like(context, values, state_shape, 1);

  return [tokens, count = extent_product(values.shape, 0, 2), group = heads / key_heads,
          depth = static_cast<size_t>(keys.shape[3]),
          change = std::vector<float>(values.shape[3])](OpContext& op) mutable {
    const auto input = [&](int position) { return op.input(position).as<float>().data(); };
    const std::span<float> states = op.output(1).as<float>();
    std::ranges::copy(op.input(5).as<float>(), states.begin());
    const size_t width = change.size();
    for (size_t head = 0; head < count; ++head) {
      for (size_t token = 0; token < tokens; ++token) {
        const size_t row = head * tokens + token;
        const size_t key_row = head / group * tokens + token;
        apply_delta_rule({input(0) + key_row * depth, input(1) + key_row * depth,
                          input(2) + row * width, input(3)[row], std::exp(input(4)[row])},
                         states.subspan(head * depth * width, depth * width), change,
                         &op.output(0).as<float>()[row * width]);
      }
    }
  };
}

}  // namespace

Rows gated_delta_rows() {
  static constexpr Row kRows[] = {{OpCode::Custom, gated_delta_update, "gated_delta_update"}};
  return kRows;
}

}  // namespace bitpress::op_kernels
