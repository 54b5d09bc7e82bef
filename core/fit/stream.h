#pragma once

// Runs a subgraph one op at a time over many samples, where an interpreter runs it one sample at a
// time over all ops. A layer can then be changed after everything before it has been seen.

#include <map>
#include <span>
#include <vector>

#include "core/quantize/plan/plan.h"
#include "core/run/runtime/sample.h"

namespace bitpress {

/// A tensor's contents for one sample. A quantized activation takes only its codes' room.
class Snapshot {
 public:
  Snapshot() = default;

  /// Float32 values are rounded to `encoding`, if that is a quantized one.
  Snapshot(TensorType type, Shape shape, ByteView bytes, const Encoding& encoding);

  TensorType type() const { return type_; }
  const Shape& shape() const { return shape_; }

  /// Restores the bytes of `type()`. Float32 values are then rounded to `encoding` too.
  void restore(MutableByteView into, const Encoding& encoding) const;

  /// Precondition: the type is float32. The result may point into `room`.
  std::span<const float> values(const Encoding& encoding, std::vector<float>& room) const;

 private:
  TensorType type_ = TensorType::Float32;
  Shape shape_;
  Encoding encoding_;
  Memory stored_;
};

class Stream {
 public:
  /// With a plan, every activation is rounded as planned, though the arithmetic stays in float.
  Stream(Model model, SubgraphIndex subgraph, std::span<const Sample> samples,
         const SubgraphPlan* plan);

  /// Whether the tensor was written and is still to be read. No op writes a variable.
  bool holds(TensorIndex tensor) const { return live_.contains(tensor); }

  /// A tensor that it holds, by sample.
  const std::vector<Snapshot>& snapshots(TensorIndex tensor) const { return live_.at(tensor); }

  /// Runs the next op, and forgets what no later op reads. The op reads `constants` in place of
  /// its own.
  void advance(const std::map<TensorIndex, Data>& constants = {});

  OpIndex next_op() const { return OpIndex{next_}; }

 private:
  Encoding written_as(TensorIndex tensor) const;
  void keep(Interpreter& interpreter, TensorIndex tensor, size_t sample);
  void run(const Operator& op, OpIndex index);

  Model model_;
  SubgraphIndex subgraph_;
  const SubgraphPlan* plan_;
  size_t sample_count_;
  IndexedVector<OpIndex, Operator> operators_;
  IndexedVector<TensorIndex, int32_t> last_readers_;
  int32_t next_ = 0;
  std::map<TensorIndex, std::vector<Snapshot>> live_;
};

/// The most bytes that a float Stream holds for one sample before op `end`, by the declared shapes.
uint64_t peak_stream_bytes(const Model& model, SubgraphIndex subgraph, OpIndex end);

}  // namespace bitpress
