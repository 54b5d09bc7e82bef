#pragma once

#include <map>
#include <memory>

#include "core/run/language/window_graph.h"
#include "core/run/runtime/interpreter.h"

namespace bitpress {

/// A window's tensors. One that is per token holds its values one after another.
using WindowValues = std::map<TensorIndex, std::shared_ptr<const Memory>>;

/// A stage that the interpreter runs, as a model of its own.
class OpStage {
 public:
  /// Both must outlive it.
  OpStage(const WindowGraph& graph, const Stage& stage);

  /// Adds the stage's outputs to `values`, and leaves its states as the last token does.
  void run(WindowValues& values, size_t tokens);

 private:
  const WindowGraph& graph_;
  const Stage& stage_;
  Model model_;
  Interpreter interpreter_;
};

/// The stages of a cache, which add their one output likewise.
void write_cache(const WindowGraph& graph, const Operator& op, WindowValues& values, size_t tokens);
void attend(const WindowGraph& graph, const Operator& op, WindowValues& values, size_t tokens);

}  // namespace bitpress
