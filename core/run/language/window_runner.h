#pragma once

// Takes windows of tokens through a decoder, stage by stage. Weights are read a few rows at a time
// and never held.

#include <span>

#include "core/base/tasks.h"
#include "core/run/language/op_stage.h"

namespace bitpress {

struct LayerWeights {
  Data real;                ///< Float32, row by row.
  bool is_dynamic = false;  ///< The layer rounds its input to int8, as XNNPACK does.
};

/// What to read in place of some of the decoder's buffers.
using WeightSwaps = std::map<BufferIndex, LayerWeights>;

/// A window on its way. A copy shares its values, and goes on by itself.
struct Window {
  size_t tokens = 0;
  size_t next_stage = 0;
  WindowValues values;
  const WeightSwaps* swaps = nullptr;
};

/// Several threads may use one runner at once, each on its own windows.
class WindowRunner {
 public:
  WindowRunner(const LanguageModel& model, WindowUse use);

  const WindowGraph& graph() const { return graph_; }

  /// Refuses ids that the model does not have, or too many, as ErrorKind::BadData.
  Window start(std::span<const int32_t> ids) const { return resume(ids, 0, {}); }

  /// The tokens that follow those up to `position`, with the state of the last window of them.
  Window resume(std::span<const int32_t> ids, size_t position, const Window& before) const;

  /// Runs the stages before `end`. The windows are all at the same one.
  void advance(std::span<Window> windows, size_t end);

  /// Some tokens of a window that waits at the head, past which no token depends on another.
  Window part(const Window& window, size_t first, size_t tokens) const;

  /// Runs all that is left, and gives [tokens, vocabulary].
  std::shared_ptr<const Memory> logits(Window window);

  /// Of a window that waits at a Layers stage: one row a token.
  std::span<const float> layer_input(const Window& window) const;

 private:
  LayerWeights weights_of(OpIndex op, const LayerWeights* swap) const;
  const LayerWeights* swap_for(OpIndex op, const Window& window) const;
  using OpStages = std::map<size_t, OpStage>;

  void run_alone(Window& window, OpStages& op_stages) const;
  void look_up(OpIndex op, Window& window) const;
  void run_layer(OpIndex op, std::span<Window* const> windows, const LayerWeights& weights) const;
  void run_joined(OpIndex op, std::span<Window* const> windows, const LayerWeights& weights) const;
  void leave_stage(Window& window) const;

  WindowGraph graph_;
  std::optional<size_t> sliding_window_;
  Spares<OpStages> op_stages_{[] { return std::make_unique<OpStages>(); }};
};

std::vector<int32_t> token_ids(const Sample& window);

}  // namespace bitpress
