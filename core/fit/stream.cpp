#include "core/fit/stream.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/simd.h"
#include "core/base/tasks.h"
#include "core/run/runtime/interpreter.h"

namespace bitpress {
namespace {

/// An op that reads and writes less is done sooner than another thread wakes.
constexpr uint64_t kLeastTaskBytes = uint64_t{1} << 18;

/// Rounds real values to an encoding's codes, counted from its zero point.
class Grid {
 public:
  explicit Grid(const Encoding& encoding)
      : inverse_(simd::splat(1 / encoding.scale)),
        lowest_(simd::splat(static_cast<float>(lowest_code(encoding.type) - encoding.zero_point))),
        highest_(
            simd::splat(static_cast<float>(highest_code(encoding.type) - encoding.zero_point))) {}

  /// A NaN takes the lowest code.
  simd::F32x4 steps(simd::F32x4 real) const {
    return simd::min(simd::max(lowest_, simd::round_ties_to_even(real * inverse_)), highest_);
  }

 private:
  simd::F32x4 inverse_;
  simd::F32x4 lowest_;
  simd::F32x4 highest_;
};

template <class Code>
using FourOf [[gnu::vector_size(4 * sizeof(Code))]] = Code;

/// Calls `visit(first, count)` for each run of four elements, and for the shorter last one.
template <class Visit>
[[gnu::always_inline]] inline void by_fours(size_t count, const Visit& visit) {
  size_t first = 0;
  for (; first + 4 <= count; first += 4) visit(first, size_t{4});
  if (first < count) visit(first, count - first);
}

template <class Vector, class Element>
[[gnu::always_inline]] inline Vector load_some(const Element* from, size_t count) {
  Vector vector{};
  std::memcpy(&vector, from, count * sizeof(Element));
  return vector;
}

/// What to take off a code so that it fits a signed type of the same width.
int32_t signed_zero_point(const Encoding& encoding) {
  return encoding.zero_point - (encoding.type == TensorType::Uint8 ? 128 : 0);
}

template <class Code>
Memory encode(std::span<const float> real, const Encoding& encoding) {
  Memory memory(uint64_t{real.size()} * sizeof(Code));
  Code* const codes = memory.as<Code>().data();
  const Grid grid(encoding);
  const int32_t zero_point = signed_zero_point(encoding);
  by_fours(real.size(), [&](size_t first, size_t count) {
    const simd::F32x4 steps = grid.steps(load_some<simd::F32x4>(real.data() + first, count));
    const simd::I32x4 wide = __builtin_convertvector(steps, simd::I32x4) + zero_point;
    const auto narrow = __builtin_convertvector(wide, FourOf<Code>);
    std::memcpy(codes + first, &narrow, count * sizeof(Code));
  });
  return memory;
}

template <class Code>
void decode(std::span<const Code> codes, const Encoding& encoding, float* real) {
  const int32_t zero_point = signed_zero_point(encoding);
  const float scale = encoding.scale;
  for (size_t index = 0; index < codes.size(); ++index) {
    real[index] = static_cast<float>(codes[index] - zero_point) * scale;
  }
}

void round_in_place(std::span<float> real, const Encoding& encoding) {
  const Grid grid(encoding);
  by_fours(real.size(), [&](size_t first, size_t count) {
    const simd::F32x4 rounded =
        grid.steps(load_some<simd::F32x4>(real.data() + first, count)) * encoding.scale;
    std::memcpy(real.data() + first, &rounded, count * sizeof(float));
  });
}

IndexedVector<TensorIndex, int32_t> last_readers_in(const Subgraph& subgraph) {
  IndexedVector<TensorIndex, int32_t> readers(subgraph.tensors.size(), -1);
  for (const OpIndex op : subgraph.operators.indices()) {
    for (const TensorIndex input : subgraph.operators[op].inputs) {
      if (input != kNoTensor) readers[input] = static_cast<int32_t>(op);
    }
  }
  return readers;
}

}  // namespace

Snapshot::Snapshot(TensorType type, Shape shape, ByteView bytes, const Encoding& encoding)
    : type_(type), shape_(std::move(shape)) {
  if (type != TensorType::Float32 || !encoding.is_quantized()) {
    stored_ = Memory(bytes.size());
    std::ranges::copy(bytes, stored_.data());
    return;
  }
  encoding_ = encoding;
  const std::span real(reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float));
  stored_ = encoding.type == TensorType::Int16 ? encode<int16_t>(real, encoding)
                                               : encode<int8_t>(real, encoding);
}

void Snapshot::restore(MutableByteView into, const Encoding& encoding) const {
  const std::span real(reinterpret_cast<float*>(into.data()), into.size() / sizeof(float));
  if (!encoding_.is_quantized()) {
    std::copy_n(stored_.data(), std::min(stored_.size(), into.size()), into.data());
  } else if (encoding_.type == TensorType::Int16) {
    decode(stored_.as<int16_t>(), encoding_, real.data());
  } else {
    decode(stored_.as<int8_t>(), encoding_, real.data());
  }
  if (type_ == TensorType::Float32 && encoding.is_quantized() && encoding != encoding_) {
    round_in_place(real, encoding);
  }
}

std::span<const float> Snapshot::values(const Encoding& encoding, std::vector<float>& room) const {
  if (!encoding_.is_quantized() && !encoding.is_quantized()) return stored_.as<float>();
  room.resize(element_count(shape_));
  restore({reinterpret_cast<uint8_t*>(room.data()), room.size() * sizeof(float)}, encoding);
  return room;
}

Stream::Stream(Model model, SubgraphIndex subgraph, std::span<const Sample> samples,
               const SubgraphPlan* plan)
    : model_(std::move(model)),
      subgraph_(subgraph),
      plan_(plan),
      sample_count_(samples.size()),
      operators_(model_.subgraphs[subgraph].operators),
      last_readers_(last_readers_in(model_.subgraphs[subgraph])) {
  const std::vector<TensorIndex>& inputs = model_.subgraphs[subgraph].inputs;
  for (const TensorIndex input : inputs) live_[input].resize(sample_count_);
  for_each_range(sample_count_, 1, [&](size_t first, size_t end) {
    Interpreter interpreter(model_);
    for (size_t sample = first; sample < end; ++sample) {
      feed(interpreter, samples[sample]);
      for (const TensorIndex input : inputs) keep(interpreter, input, sample);
    }
  });
}

void Stream::keep(Interpreter& interpreter, TensorIndex tensor, size_t sample) {
  const Value& value = interpreter.value({subgraph_, tensor});
  live_.at(tensor)[sample] = Snapshot(value.type, value.shape, value.view(), written_as(tensor));
}

Encoding Stream::written_as(TensorIndex tensor) const {
  return plan_ ? plan_->tensors[tensor] : Encoding();
}

void Stream::advance(const std::map<TensorIndex, Data>& constants) {
  const OpIndex index{next_++};
  const Operator& op = operators_[index];
  // The subgraph is cut down to this one op, which then runs like any model.
  Subgraph& subgraph = model_.subgraphs[subgraph_];
  subgraph.operators = {op};
  subgraph.outputs = op.outputs;
  subgraph.inputs.clear();
  for (const TensorIndex input : op.inputs) {
    if (live_.contains(input) && !std::ranges::contains(subgraph.inputs, input)) {
      subgraph.inputs.push_back(input);
    }
  }
  std::map<TensorIndex, BufferIndex> own_buffers;
  for (const auto& [tensor, data] : constants) {
    own_buffers[tensor] = std::exchange(subgraph.tensors[tensor].buffer, model_.buffers.add(data));
  }
  run(op, index);
  for (const auto& [tensor, own] : own_buffers)
    model_.buffers[std::exchange(subgraph.tensors[tensor].buffer, own)] = {};
  std::erase_if(live_, [&](const auto& entry) { return last_readers_[entry.first] < next_; });
}

void Stream::run(const Operator& op, OpIndex index) {
  for (const TensorIndex output : op.outputs) live_[output].resize(sample_count_);
  const InterpreterOptions options{.constants = make_shared_constants()};
  Spares<Interpreter> interpreters([&] { return std::make_unique<Interpreter>(model_, options); });
  const auto run_sample = [&](Interpreter& interpreter, size_t sample) {
    interpreter.reset_state();
    for (const TensorIndex input : model_.subgraphs[subgraph_].inputs) {
      const size_t position = std::ranges::find(op.inputs, input) - op.inputs.begin();
      Snapshot& snapshot = live_.at(input)[sample];
      Value& value = interpreter.resize({subgraph_, input}, snapshot.shape());
      snapshot.restore(value.as<uint8_t>(),
                       plan_ ? plan_->operators[index].inputs[position].encoding : Encoding());
      // Freeing each sample's input as it goes lets the outputs take its room.
      if (last_readers_[input] < next_) snapshot = Snapshot();
    }
    interpreter.invoke(subgraph_);
    for (const TensorIndex output : op.outputs) keep(interpreter, output, sample);
  };
  const auto run_samples = [&](size_t first, size_t end) {
    const auto interpreter = interpreters.borrow();
    for (size_t sample = first; sample < end; ++sample) run_sample(*interpreter, sample);
  };
  uint64_t bytes = 1;
  for (const auto* tensors : {&std::as_const(model_).subgraphs[subgraph_].inputs, &op.outputs}) {
    for (const TensorIndex tensor : *tensors) {
      const Tensor& declared = model_[TensorRef{subgraph_, tensor}];
      bytes += storage_bytes(declared.type, element_count(declared.shape));
    }
  }
  for_each_range(sample_count_, static_cast<size_t>(1 + kLeastTaskBytes / bytes), run_samples,
                 {.thread_bytes = 2 * bytes});
}

uint64_t peak_stream_bytes(const Model& model, SubgraphIndex index, OpIndex end) {
  const Subgraph& subgraph = model.subgraphs[index];
  const auto last_readers = last_readers_in(subgraph);
  std::vector<uint64_t> freed_after(subgraph.operators.size() + 1);
  uint64_t held = 0;
  const auto hold = [&](TensorIndex tensor, int32_t written_at) {
    const Tensor& declared = subgraph.tensors[tensor];
    const uint64_t bytes = storage_bytes(declared.type, element_count(declared.shape));
    held += bytes;
    freed_after[std::max(last_readers[tensor], written_at)] += bytes;
  };
  for (const TensorIndex input : subgraph.inputs) hold(input, 0);
  uint64_t peak = held;
  for (const OpIndex op : IndexRange<OpIndex>(static_cast<size_t>(end))) {
    for (const TensorIndex output : subgraph.operators[op].outputs)
      hold(output, static_cast<int32_t>(op));
    held -= freed_after[static_cast<size_t>(op)];
    peak = std::max(peak, held);
  }
  return peak;
}

}  // namespace bitpress
