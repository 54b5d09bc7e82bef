#include "core/run/language/window_graph.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/language/flatten.h"
#include "core/run/language/port_values.h"
#include "core/run/language/short_context.h"
#include "core/run/runtime/kernel_table.h"

namespace bitpress {
namespace {

int weights_position(const Operator& op) { return op.code == OpCode::Gather ? 0 : 1; }

/// BATCH_MATMUL, where each matrix on the left has its own on the right, or all have the same.
bool pairs_matrices_plainly(const Operator& op, const Shape& left, const Shape& right) {
  if (op.options.flag("adj_x") || left.size() < 2 || right.size() < 2) return false;
  const Shape left_batches(left.begin(), left.end() - 2);
  const Shape right_batches(right.begin(), right.end() - 2);
  return left.back() == right[right.size() - (op.options.flag("adj_y") ? 1 : 2)] &&
         (left_batches == right_batches || element_count(right_batches) == 1);
}

}  // namespace

WindowUse use_for(std::span<const std::vector<int32_t>> windows) {
  WindowUse use{.most_tokens = 1};
  for (const std::vector<int32_t>& ids : windows)
    use.most_tokens = std::max(use.most_tokens, ids.size());
  return use;
}

WindowGraph::WindowGraph(const LanguageModel& model, WindowUse use)
    : ports_(decode_signature(model.decoder)), model_(flatten_decode(model, ports_)) {
  const std::optional<size_t> masked = masked_positions(model_, ports_);
  context_ = masked.value_or(context_);
  check_inputs(model.companions);
  shorten_context(model_, ports_, use.most_tokens);
  loops_ = gather_state_loops(model_, ports_, std::min(masked.value_or(0), use.most_tokens));
  writers_ = Connections(subgraph()).producer;
  scopes_.resize(subgraph().tensors.size(), Scope::Window);
  for (const DecoderInput& input : ports_.inputs)
    scopes_[input.tensor] = input.role == PortRole::State ? Scope::OldCache : Scope::Token;
  for (const CarriedState& state : loops_.states) scopes_[state.input] = Scope::Carried;

  std::vector<TensorIndex> results{ports_.logits};
  for (const DecoderInput& input : ports_.inputs) {
    if (use.keeps_state && input.updated != kNoTensor) results.push_back(kept_for(input));
  }
  cut_into_stages(results);
  connect_stages(results);
  const auto last = std::ranges::find_last(stages_, Stage::Kind::Layers, &Stage::kind);
  head_ = last.empty() ? stages_.size() : last.begin() - stages_.begin();
  if (!is_per_token(ports_.logits) || context_ == INT32_MAX)
    refuse_layout("its logits do not follow from its tokens and a cache");
  context_ = std::min(context_, use.most_tokens);
}

void WindowGraph::check_inputs(const Companions& companions) const {
  for (const DecoderInput& input : ports_.inputs) {
    if (input.role == PortRole::State) continue;
    const Tensor& tensor = (*this)[input.tensor];
    if (input.role == PortRole::LocalMask && !companions.sliding_window &&
        tensor.shape.back() < context_) {
      refuse_layout(concat("the mask ", in_quotes(input.name),
                           " is for a sliding window, whose size only a container's "
                           "ExecutorMetadata gives"));
    }
    // Filling it once refuses an input that is not for one token, before any work is done.
    const int32_t id = 0;
    fill_port(tensor, input, {{&id, 1}}, companions.sliding_window,
              Memory(bytes_of(input.tensor)).as<uint8_t>());
  }
}

size_t WindowGraph::end_of_states() const {
  size_t end = stages_.size();
  const auto is_written_by = [](const Stage& stage, const DecoderInput& input) {
    return std::ranges::contains(stage.outputs, input.updated) ||
           std::ranges::contains(stage.states, input.tensor, &CarriedState::input);
  };
  while (end > 0 && std::ranges::none_of(ports_.inputs, [&](const DecoderInput& input) {
           return is_written_by(stages_[end - 1], input);
         })) {
    --end;
  }
  return end;
}

size_t WindowGraph::bytes_of(TensorIndex tensor) const {
  return storage_bytes((*this)[tensor].type, element_count((*this)[tensor].shape));
}

TensorIndex WindowGraph::weights_of(OpIndex op) const {
  TensorIndex weights = (*this)[op].input(weights_position((*this)[op]));
  if (weights == kNoTensor) return weights;
  if (writers_[weights] != kNoOp && (*this)[writers_[weights]].code == OpCode::Dequantize)
    weights = (*this)[writers_[weights]].input(0);
  const Tensor& tensor = (*this)[weights];
  return model_.is_constant(tensor) && tensor.shape.size() == 2 ? weights : kNoTensor;
}

bool WindowGraph::has_scope(const Operator& op, Scope scope) const {
  return std::ranges::any_of(
      op.inputs, [&](TensorIndex input) { return input != kNoTensor && scopes_[input] == scope; });
}

void WindowGraph::note_cache_write(const Operator& op) {
  const Tensor& cache = (*this)[op.inputs[0]];
  const Tensor& update = (*this)[op.inputs[1]];
  const Tensor& start = (*this)[op.inputs[2]];
  const bool fits = !cache.shape.empty() && cache.type == update.type &&
                    type_row(cache.type).bits % 8 == 0 &&
                    std::ranges::equal(update.shape, cache.shape, std::less_equal()) &&
                    element_count(start.shape) == std::ssize(cache.shape) &&
                    bytes_of(op.outputs[0]) == bytes_of(op.inputs[0]);
  if (!fits) refuse_layout(concat("the update of ", quoted_name(cache.name), " does not fit it"));
  for (size_t axis = 0; axis < cache.shape.size(); ++axis) {
    if (update.shape[axis] < cache.shape[axis])
      context_ = std::min<size_t>(context_, cache.shape[axis]);
  }
}

Stage::Kind WindowGraph::classify(OpIndex index) {
  using enum Stage::Kind;
  const Operator& op = (*this)[index];
  const bool is_looped = loops_.is_looped[index];
  if (!is_looped && !has_scope(op, Scope::Token)) return WindowOps;
  if (!is_looped && op.code == OpCode::DynamicUpdateSlice && op.inputs.size() == 3 &&
      op.outputs.size() == 1 && scopes_[op.inputs[0]] == Scope::OldCache &&
      is_per_token(op.inputs[1]) && is_per_token(op.inputs[2])) {
    note_cache_write(op);
    return CacheWrite;
  }
  if (has_scope(op, Scope::OldCache)) {
    refuse_layout(concat("the ", op.name(), " op ", quoted_name((*this)[op.outputs.at(0)].name),
                         " reads a KV cache that lacks the new token"));
  }
  if (is_looped || op.inputs.size() < 2 || op.outputs.size() != 1 || op.input(0) == kNoTensor ||
      op.input(1) == kNoTensor || (*this)[op.outputs[0]].type != TensorType::Float32) {
    return TokenOps;
  }
  const Tensor& first = (*this)[op.inputs[0]];
  const Tensor& second = (*this)[op.inputs[1]];
  const int64_t outputs = element_count((*this)[op.outputs[0]].shape);
  if (outputs == 0 || element_count(first.shape) == 0) return TokenOps;
  if (op.code == OpCode::BatchMatmul) {
    const bool is_attention =
        first.type == TensorType::Float32 && second.type == TensorType::Float32 &&
        !model_.is_constant(second) && !is_per_token(op.inputs[1]) &&
        pairs_matrices_plainly(op, first.shape, second.shape) &&
        outputs * first.shape.back() ==
            element_count(first.shape) *
                second.shape[second.shape.size() - (op.options.flag("adj_y") ? 2 : 1)];
    return is_attention ? Attention : TokenOps;
  }
  const TensorIndex weights = weights_of(index);
  if (weights == kNoTensor) return TokenOps;
  const Shape& matrix = (*this)[weights].shape;
  if (op.code == OpCode::FullyConnected) {
    const TensorIndex bias = op.input(2);
    const bool has_plain_bias =
        bias == kNoTensor ||
        (model_.is_constant((*this)[bias]) && element_count((*this)[bias].shape) == matrix[0]);
    const bool is_plain = first.type == TensorType::Float32 && has_plain_bias &&
                          op.options.activation() == Activation::None &&
                          element_count(first.shape) == matrix[1] && outputs == matrix[0];
    return is_plain ? Layers : TokenOps;
  }
  const bool reads_rows = op.code == OpCode::EmbeddingLookup ||
                          (op.code == OpCode::Gather && op.options.integer("axis") == 0);
  return reads_rows && outputs == matrix[1] ? Lookup : TokenOps;
}

void WindowGraph::cut_into_stages(const std::vector<TensorIndex>& results) {
  using enum Stage::Kind;
  IndexedVector<OpIndex, Stage::Kind> kinds;
  for (const OpIndex index : subgraph().operators.indices()) {
    const Operator& op = (*this)[index];
    const Stage::Kind kind = kinds.emplace_back(classify(index));
    for (const TensorIndex output : op.outputs) {
      scopes_[output] = kind == CacheWrite               ? Scope::Window
                        : kind != WindowOps              ? Scope::Token
                        : has_scope(op, Scope::OldCache) ? Scope::OldCache
                                                         : Scope::Window;
      const auto state = std::ranges::find(loops_.states, output, &CarriedState::output);
      if (state != loops_.states.end() && state->is_written_once) scopes_[output] = Scope::Window;
    }
  }
  // Weights are read where they are stored, which leaves their DEQUANTIZE ops unread.
  IndexedVector<TensorIndex, bool> is_read(scopes_.size(), false);
  IndexedVector<OpIndex, bool> is_needed(kinds.size(), false);
  for (const TensorIndex result : results) is_read[result] = true;
  for (const CarriedState& state : loops_.states) is_read[state.output] = true;
  for (int32_t place = std::ssize(kinds); place-- > 0;) {
    const OpIndex index{place};
    const Operator& op = (*this)[index];
    is_needed[index] = std::ranges::any_of(
        op.outputs, [&](TensorIndex output) -> bool { return is_read[output]; });
    for (const TensorIndex input : op.inputs) {
      if (is_needed[index] && input != kNoTensor)
        is_read[input] =
            is_read[input] || !Stage{kinds[index]}.reads_weights() || is_per_token(input);
    }
  }
  std::map<TensorIndex, size_t> layers_by_input;
  for (const OpIndex index : kinds.indices()) {
    if (!is_needed[index]) continue;
    const Stage::Kind kind = kinds[index];
    size_t stage = stages_.size();
    if (kind == Layers) {
      stage = layers_by_input.try_emplace((*this)[index].inputs[0], stage).first->second;
    } else if (kind == TokenOps || kind == WindowOps) {
      make_kernel((*this)[index]);  // Refuses an op without one before any work is done.
      if (stage > 0 && stages_.back().kind == kind) --stage;
    }
    if (stage == stages_.size()) stages_.push_back({kind});
    stages_[stage].ops.push_back(index);
  }
}

void WindowGraph::connect_stages(const std::vector<TensorIndex>& results) {
  IndexedVector<TensorIndex, bool> is_read_later(scopes_.size(), false);
  for (const TensorIndex result : results) is_read_later[result] = true;
  for (Stage& stage : stages_ | std::views::reverse) {
    std::vector<TensorIndex> written;
    for (const OpIndex op : stage.ops) {
      for (const TensorIndex input : (*this)[op].inputs) {
        const bool is_stored = input == kNoTensor ||
                               (writers_[input] == kNoOp && scopes_[input] == Scope::Window) ||
                               (stage.reads_weights() && !is_per_token(input));
        if (!is_stored && !std::ranges::contains(written, input) &&
            !std::ranges::contains(stage.inputs, input)) {
          stage.inputs.push_back(input);
        }
      }
      for (const TensorIndex output : (*this)[op].outputs) {
        written.push_back(output);
        if (is_read_later[output]) stage.outputs.push_back(output);
      }
    }
    for (const TensorIndex input : stage.inputs) {
      if (!is_read_later[input]) stage.last_uses.push_back(input);
      is_read_later[input] = true;
    }
    for (const CarriedState& state : loops_.states) {
      if (std::ranges::contains(stage.inputs, state.input)) stage.states.push_back(state);
    }
  }
}

uint64_t WindowGraph::waiting_bytes() const {
  const auto total = [&](const std::vector<TensorIndex>& tensors) {
    int64_t bytes = 0;
    for (const TensorIndex tensor : tensors) bytes += is_per_token(tensor) ? bytes_of(tensor) : 0;
    return bytes;
  };
  int64_t held = 0;
  for (const DecoderInput& input : ports_.inputs) held += total({input.tensor});
  int64_t peak = held;
  for (const Stage& stage : std::span(stages_).first(head_)) {
    held += total(stage.outputs);
    if (stage.kind == Stage::Kind::Layers) peak = std::max(peak, held);
    held -= total(stage.last_uses);
  }
  return peak;
}

std::expected<WindowGraph, std::string> window_graph_of(const LanguageModel& model) {
  try {
    return WindowGraph(model);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported) throw;
    return std::unexpected(error.what());
  }
}

}  // namespace bitpress
