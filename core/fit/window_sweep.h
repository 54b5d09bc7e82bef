#pragma once

// A Sweep for a decoder: takes windows of text through it, and measures what each layer reads once
// all before it are quantized.

#include <span>

#include "core/run/language/window_runner.h"
#include "core/run/statistics/moments.h"

namespace bitpress {

class WindowSweep {
 public:
  /// Takes as many of the windows as fit in memory.
  WindowSweep(const LanguageModel& model, std::span<const std::vector<int32_t>> windows);

  const WindowGraph& graph() const { return runner_.graph(); }

  /// Gives the moments of a Layers stage's input. Stages come in order.
  Moments measure(size_t stage, bool wants_gram);

  /// For the stage that was measured last.
  void set_weights(BufferIndex buffer, LayerWeights weights) { next_[buffer] = std::move(weights); }

 private:
  WindowRunner runner_;
  std::vector<Window> windows_;
  WeightSwaps next_;
};

}  // namespace bitpress
