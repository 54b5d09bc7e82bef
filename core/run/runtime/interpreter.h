#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/run/runtime/kernel.h"

namespace bitpress {

struct Resources;
struct SharedConstants;

/// Watches a run, in every subgraph that it reaches.
class Observer {
 public:
  virtual ~Observer() = default;

  /// A subgraph's input before its ops run, and each op's outputs and updated state after it.
  /// The outputs of an op that reads only constants come in every run too, marked as constants.
  virtual void on_value(TensorRef /*ref*/, const Value& /*value*/) {}

  /// After an op, while its inputs are still there.
  virtual void on_op(OpContext& /*context*/) {}

  /// See OpContext::show_intermediate. May come many times in one op.
  virtual void on_intermediate(OpRef /*op*/, int /*position*/, std::span<const float> /*values*/) {}

  /// Whether it reads Value::range, which every float32 value that it is shown then has.
  virtual bool wants_ranges() const { return false; }
};

struct InterpreterOptions {
  KernelPath path = KernelPath::Fast;

  /// Gives each tensor its own memory, so that all can be read after a run and ops run singly.
  bool keep_all_tensors = false;

  /// Passes over an op that is ErrorKind::Unsupported, and all that depends on it.
  bool skip_unsupported = false;
  /// Reads an op's large constants each time that it runs, and drops them after. Memory then
  /// follows the largest layer.
  bool drops_weights = false;

  /// For interpreters of one model on one KernelPath. Null gives this one its own.
  std::shared_ptr<SharedConstants> constants;
};

std::shared_ptr<SharedConstants> make_shared_constants();

struct SkippedOp {
  OpRef op;
  std::string reason;
};

/// Runs a model as it is stored: float, hybrid or integer. The model must outlive it, unchanged.
class Interpreter {
 public:
  explicit Interpreter(const Model& model, InterpreterOptions options = {});
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  const Model& model() const;
  void set_observer(Observer* observer);

  /// Gives a tensor that is not a constant a shape and room, for the caller to fill.
  Value& resize(TensorRef ref, const Shape& shape);

  /// `resize`, then a copy of `bytes`, which must be of the tensor's type and fit the shape.
  Value& assign(TensorRef ref, const Shape& shape, ByteView bytes);

  /// Runs a subgraph on the inputs assigned. Its inputs and outputs stay readable afterwards.
  void invoke(SubgraphIndex subgraph);

  /// Loads a constant at its first use.
  const Value& value(TensorRef ref);

  /// Returns variable tensors and resource variables to their state before the first run.
  void reset_state();

  /// The ops that `skip_unsupported` passed over for their own sake, not those behind them.
  const std::vector<SkippedOp>& skipped_ops() const;

  /// For kernels: the resource variables, the count of loop iterations, and packed weights.
  Resources& resources();
  SharedConstants& constants();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace bitpress
