#pragma once

#include <cstdint>
#include <vector>

#include "core/base/error.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/tensor_store.h"

namespace bitpress {

/// What the runners of one interpreter share.
struct RunEnvironment {
  Interpreter& interpreter;
  const Model& model;
  InterpreterOptions options;
  Observer* observer = nullptr;
  std::vector<SkippedOp> skipped_ops;
};

/// Runs the ops of one subgraph. No subgraph calls itself, so it is also its current op's context.
class SubgraphRunner final : private OpContext {
 public:
  SubgraphRunner(RunEnvironment& environment, SubgraphIndex index);

  TensorStore& tensors() { return tensors_; }

  void run_all();

 private:
  struct Step {
    KernelPointer kernel;
    uint64_t ran_at = 0;  ///< By the tensor store's clock.
    bool is_prepared = false;
    bool prepares_every_run = false;
    bool is_done = false;  ///< It reads only constants, and has run.
    bool was_skipped = false;
  };

  void run_one(OpIndex op);
  bool load_inputs();
  bool has_new_shapes(const Step& step) const;
  void compute(Step& step);
  void show_results();
  void show(TensorIndex tensor);
  void note_skipped(const Error& error);
  TensorIndex output_index(int position) const;

  const Operator& op() const override { return graph_.operators[current_]; }
  OpRef ref() const override { return {index_, current_}; }
  KernelPath path() const override { return environment_.options.path; }
  Interpreter& interpreter() override { return environment_.interpreter; }
  const Value* optional_input(int position) const override;
  const Value& input_contents(int position) override;
  Value& state_input(int position) override;
  Value& output(int position) override;
  Value& resize_output(int position, const Shape& shape) override;
  bool wants_range() const override;
  void show_intermediate(int position, std::span<const float> values) override;
  void show_state(int position) override;

  RunEnvironment& environment_;
  SubgraphIndex index_;
  const Subgraph& graph_;
  TensorStore tensors_;
  IndexedVector<OpIndex, Step> steps_;
  OpIndex current_{};
};

}  // namespace bitpress
