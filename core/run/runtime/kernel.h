#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/run/runtime/value.h"

namespace bitpress {

class Interpreter;

enum class KernelPath : uint8_t { Fast, Reference };

/// What a kernel sees of its op. A missing operand is refused as ErrorKind::Malformed, and the
/// interpreter puts the op's name and place before any Error's message.
class OpContext {
 public:
  virtual ~OpContext() = default;

  virtual const Operator& op() const = 0;
  virtual OpRef ref() const = 0;
  virtual KernelPath path() const = 0;

  /// For ops that call subgraphs, use resource variables or follow block scales.
  virtual Interpreter& interpreter() = 0;

  const Options& options() const { return op().options; }
  int input_count() const { return static_cast<int>(op().inputs.size()); }
  int output_count() const { return static_cast<int>(op().outputs.size()); }

  virtual const Value* optional_input(int position) const = 0;
  const Value& input(int position) const;

  /// For `prepare`: an input whose contents it reads, such as a shape or an axis. Unless that is a
  /// constant, `prepare` is then called before every run.
  virtual const Value& input_contents(int position) = 0;

  /// A variable tensor, such as an LSTM's state, that the op updates in place.
  virtual Value& state_input(int position) = 0;

  virtual Value& output(int position) = 0;

  /// Gives an output its shape and room. From `prepare`; from `run` where only running tells.
  virtual Value& resize_output(int position, const Shape& shape) = 0;

  /// Whether an observer would use Value::range, so that finding it on the way pays.
  virtual bool wants_range() const = 0;

  /// Shows the observer values that live only inside the op, as the tensor `op().intermediates[i]`.
  virtual void show_intermediate(int position, std::span<const float> values) = 0;

  /// Shows an observer that wants ranges a state input as it is now, between two time steps.
  virtual void show_state(int position) = 0;
};

class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Checks everything, sizes the outputs and precomputes. Called just before the first run, with
  /// all inputs present, and again whenever an input's shape has changed.
  virtual void prepare(OpContext& context) = 0;

  /// Computes, without allocating. Operands may have moved since `prepare`: keep no pointer to the
  /// bytes of one that is not a constant.
  virtual void run(OpContext& context) = 0;
};

using KernelPointer = std::unique_ptr<Kernel>;

}  // namespace bitpress
