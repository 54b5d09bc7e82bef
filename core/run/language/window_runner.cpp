#include "core/run/language/window_runner.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/run/kernels/convert.h"
#include "core/run/kernels/gemm.h"
#include "core/run/language/port_values.h"

namespace bitpress {
namespace {

/// Of the weights that are read at a time.
constexpr size_t kSliceRows = 256;

/// About how many times its waiting size a window takes while it holds attention scores.
constexpr uint64_t kScoreShare = 4;

std::shared_ptr<const Memory> rounded_rows(const Memory& real, size_t columns) {
  const auto rounded = std::make_shared<Memory>(real.size());
  Memory codes(columns * sizeof(int16_t));
  const std::span<const float> from = real.as<float>();
  for (size_t first = 0; first < from.size(); first += columns) {
    const int16_t* row = codes.as<int16_t>().data();
    const float scale = kernels::quantize_dynamically(from.subspan(first, columns), false,
                                                      codes.as<int16_t>().data());
    float* into = &rounded->as<float>()[first];
    for (size_t column = 0; column < columns; ++column)
      into[column] = scale * static_cast<float>(row[column]);
  }
  return rounded;
}

std::shared_ptr<const Memory> copy_of(const Memory& whole, size_t offset, size_t size_bytes) {
  const auto memory = std::make_shared<Memory>(size_bytes);
  std::copy_n(whole.data() + offset, size_bytes, memory->data());
  return memory;
}

std::shared_ptr<const Memory> zeroed(size_t size_bytes) {
  const auto memory = std::make_shared<Memory>(size_bytes);
  std::memset(memory->data(), 0, size_bytes);
  return memory;
}

}  // namespace

std::vector<int32_t> token_ids(const Sample& window) {
  if (window.subgraph != kWindow || window.inputs.size() != 1 ||
      window.inputs[0].type != TensorType::Int32) {
    fail(ErrorKind::BadData, "Text cannot be mixed with samples for a signature, such as ",
         window.origin, ".");
  }
  return window.inputs[0].data.to_vector<int32_t>();
}

WindowRunner::WindowRunner(const LanguageModel& model, WindowUse use)
    : graph_(model, use), sliding_window_(model.companions.sliding_window) {}

Window WindowRunner::resume(std::span<const int32_t> ids, size_t position,
                            const Window& before) const {
  if (ids.empty() || position + ids.size() > graph_.context()) {
    fail(ErrorKind::BadData, "The model takes 1 to ", graph_.context(), " tokens, not ",
         position + ids.size(), ".");
  }
  for (const int32_t id : ids) {
    if (static_cast<uint32_t>(id) < graph_.vocabulary()) continue;
    fail(ErrorKind::BadData, "The model has ", graph_.vocabulary(),
         " tokens, and so none numbered ", id, ". Is the tokenizer another model's?");
  }
  Window window{.tokens = ids.size()};
  for (const DecoderInput& input : graph_.ports().inputs) {
    if (input.role == PortRole::State) {
      const auto kept = before.values.find(graph_.kept_for(input));
      if (kept != before.values.end()) window.values[input.tensor] = kept->second;
      continue;
    }
    const size_t bytes = graph_.bytes_of(input.tensor);
    const auto rows = std::make_shared<Memory>(uint64_t{bytes} * ids.size());
    for (size_t token = 0; token < ids.size(); ++token) {
      fill_port(graph_[input.tensor], input, {ids.subspan(token, 1), position + token},
                sliding_window_, rows->as<uint8_t>().subspan(token * bytes, bytes));
    }
    window.values[input.tensor] = rows;
  }
  return window;
}

const LayerWeights* WindowRunner::swap_for(OpIndex op, const Window& window) const {
  if (window.swaps == nullptr) return nullptr;
  const auto found = window.swaps->find(graph_[graph_.weights_of(op)].buffer);
  return found == window.swaps->end() ? nullptr : &found->second;
}

LayerWeights WindowRunner::weights_of(OpIndex op, const LayerWeights* swap) const {
  if (swap != nullptr) return *swap;
  const TensorIndex stored = graph_.weights_of(op);
  const bool is_float32 = graph_[stored].type == TensorType::Float32;
  return {is_float32 ? dense_data(graph_.model(), graph_[stored])
                     : real_data(graph_.model(), {kMainSubgraph, stored}),
          graph_[stored].quantization.is_quantized() && stored == graph_[op].input(1)};
}

void WindowRunner::look_up(OpIndex index, Window& window) const {
  const Operator& op = graph_[index];
  const TensorIndex indices = op.inputs[op.code == OpCode::Gather ? 1 : 0];
  std::vector<int64_t> rows(window.tokens);
  unpack_codes(graph_[indices].type, window.values.at(indices)->as<uint8_t>(), 0, rows);
  const Data table = weights_of(index, swap_for(index, window)).real;
  const size_t row_bytes = graph_.bytes_of(op.outputs[0]);
  const auto output = std::make_shared<Memory>(uint64_t{row_bytes} * window.tokens);
  for (size_t token = 0; token < window.tokens; ++token)
    table.read(rows[token] * row_bytes,
               output->as<uint8_t>().subspan(token * row_bytes, row_bytes));
  window.values[op.outputs[0]] = output;
}

void WindowRunner::run_layer(OpIndex index, std::span<Window* const> windows,
                             const LayerWeights& weights) const {
  if (windows.size() > 1 &&
      std::ranges::all_of(windows, [](const Window* window) { return window->tokens == 1; })) {
    return run_joined(index, windows, weights);
  }
  const Operator& op = graph_[index];
  const size_t rows = element_count(graph_[op.outputs[0]].shape);
  const size_t columns = element_count(graph_[op.inputs[0]].shape);
  const std::vector<float> bias = op.input(2) == kNoTensor
                                      ? std::vector<float>(rows)
                                      : real_values(graph_.model(), {kMainSubgraph, op.input(2)});
  std::vector<std::shared_ptr<const Memory>> inputs(windows.size());
  std::vector<float*> outputs(windows.size());
  for_each_task(windows.size(), [&](size_t number) {
    Window& window = *windows[number];
    const auto& input = window.values.at(op.inputs[0]);
    inputs[number] = weights.is_dynamic ? rounded_rows(*input, columns) : input;
    const auto output = std::make_shared<Memory>(uint64_t{window.tokens} * rows * sizeof(float));
    outputs[number] = output->as<float>().data();
    for (size_t token = 0; token < window.tokens; ++token)
      std::ranges::copy(bias, outputs[number] + token * rows);
    window.values[op.outputs[0]] = output;
  });
  const auto run_slice = [&](size_t task) {
    const size_t first = task * kSliceRows;
    const size_t count = std::min(kSliceRows, rows - first);
    Memory slice(uint64_t{count} * columns * sizeof(float));
    weights.real.read(uint64_t{first} * columns * sizeof(float), slice.as<uint8_t>());
    for_each_task(windows.size(), [&](size_t number) {
      kernels::gemm(
          kernels::Matrix::row_major(inputs[number]->as<float>().data(), windows[number]->tokens,
                                     columns),
          kernels::Matrix::row_major(slice.as<float>().data(), count, columns).transposed(),
          outputs[number] + first, rows, kernels::Update::Add);
    });
  };
  for_each_task((rows + kSliceRows - 1) / kSliceRows, run_slice,
                {.thread_bytes = uint64_t{2} * kSliceRows * columns * sizeof(float)});
}

/// A product with one row is far slower for each row than one with many.
void WindowRunner::run_joined(OpIndex index, std::span<Window* const> windows,
                              const LayerWeights& weights) const {
  const TensorIndex input = graph_[index].inputs[0];
  const TensorIndex output = graph_[index].outputs[0];
  const auto rows = std::make_shared<Memory>(uint64_t{graph_.bytes_of(input)} * windows.size());
  uint8_t* next = rows->data();
  for (const Window* window : windows)
    next = std::ranges::copy(window->values.at(input)->as<uint8_t>(), next).out;
  Window joined{.tokens = windows.size(), .values = {{input, rows}}};
  run_layer(index, std::array{&joined}, weights);
  const size_t bytes = graph_.bytes_of(output);
  for (size_t at = 0; at < windows.size(); ++at)
    windows[at]->values[output] = copy_of(*joined.values.at(output), at * bytes, bytes);
}

Window WindowRunner::part(const Window& window, size_t first, size_t tokens) const {
  Window part = window;
  part.tokens = tokens;
  for (auto& [tensor, values] : part.values) {
    const size_t bytes = graph_.bytes_of(tensor);
    if (graph_.is_per_token(tensor)) values = copy_of(*values, first * bytes, tokens * bytes);
  }
  return part;
}

void WindowRunner::leave_stage(Window& window) const {
  for (const TensorIndex input : graph_.stages()[window.next_stage++].last_uses)
    window.values.erase(input);
}

void WindowRunner::run_alone(Window& window, OpStages& op_stages) const {
  using enum Stage::Kind;
  const Stage& stage = graph_.stages()[window.next_stage];
  for (const TensorIndex input : stage.inputs) {
    // An empty state is made only when it is needed.
    if (!window.values.contains(input)) window.values[input] = zeroed(graph_.bytes_of(input));
  }
  const Operator& op = graph_[stage.ops.front()];
  if (stage.kind == Lookup) {
    look_up(stage.ops.front(), window);
  } else if (stage.kind == CacheWrite) {
    write_cache(graph_, op, window.values, window.tokens);
  } else if (stage.kind == Attention) {
    attend(graph_, op, window.values, window.tokens);
  } else {
    op_stages.try_emplace(window.next_stage, graph_, stage)
        .first->second.run(window.values, window.tokens);
  }
  leave_stage(window);
}

void WindowRunner::advance(std::span<Window> windows, size_t end) {
  const auto is_at_layers = [&](const Window& window) {
    return graph_.stages()[window.next_stage].kind == Stage::Kind::Layers;
  };
  while (!windows.empty() && windows.front().next_stage < end) {
    // Between layers each window goes on alone, so only those that run hold attention scores.
    if (!is_at_layers(windows.front())) {
      const auto run_window = [&](size_t number) {
        Window& window = windows[number];
        const auto op_stages = op_stages_.borrow();
        while (window.next_stage < end && !is_at_layers(window)) run_alone(window, *op_stages);
      };
      for_each_task(
          windows.size(), run_window,
          {.thread_bytes = kScoreShare * graph_.waiting_bytes() * windows.front().tokens});
      continue;
    }
    for (const OpIndex op : graph_.stages()[windows.front().next_stage].ops) {
      std::map<const LayerWeights*, std::vector<Window*>> by_swap;
      for (Window& window : windows) by_swap[swap_for(op, window)].push_back(&window);
      for (const auto& [swap, readers] : by_swap) run_layer(op, readers, weights_of(op, swap));
    }
    for (Window& window : windows) leave_stage(window);
  }
}

std::shared_ptr<const Memory> WindowRunner::logits(Window window) {
  advance({&window, 1}, graph_.stages().size());
  return window.values.at(graph_.ports().logits);
}

std::span<const float> WindowRunner::layer_input(const Window& window) const {
  return window.values.at(graph_.stages()[window.next_stage].inputs.front())->as<float>();
}

}  // namespace bitpress
