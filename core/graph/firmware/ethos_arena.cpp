// Vela's allocator packs nearly without gaps, so the arena is the most that is alive at one time.

#include "core/graph/firmware/ethos_arena.h"

#include <algorithm>

#include "core/graph/firmware/op_memory.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/target/ethos_cost.h"
#include "core/rules/target/ethos_limits.h"
#include "core/rules/target/ethos_schedule.h"
#include "core/rules/target/ethos_weights.h"

namespace bitpress {
namespace {

/// Between its own passes, the NPU stores channels in bricks of this many.
constexpr int64_t kBrickChannels = 16;
/// Weights that are staged in SRAM come in two slices of this many channels at least.
constexpr int64_t kSliceChannels = 16;
constexpr uint64_t kMostPrefetchedBytes = 64 << 10;
constexpr uint64_t kAccumulatorBytes = 4;
/// For each of an LSTM's cells, its gates and one intermediate result take an int16 each.
constexpr uint64_t kLstmCellScratchBytes = 10;

/// An output this small is computed in one block, so its weights are read once and not staged.
int64_t most_streamed_pixels(Runtime runtime) { return runtime == Runtime::EthosU55 ? 32 : 64; }

uint64_t values_in_bricks(const FeatureMap& map) {
  return map.pixels() * ((map.depth + kBrickChannels - 1) / kBrickChannels * kBrickChannels);
}

/// A place in the arena, which several tensors may share.
struct Region {
  uint64_t size_bytes = 0;
  int first_op = INT32_MAX;
  int last_op = -1;
};

class NpuArena {
 public:
  NpuArena(const Model& model, SubgraphIndex subgraph, Runtime runtime)
      : model_(model),
        index_(subgraph),
        subgraph_(model.subgraphs[subgraph]),
        runtime_(runtime),
        schedule_(model, subgraph, runtime),
        op_count_(static_cast<int>(subgraph_.operators.size())) {
    for (const TensorIndex tensor : subgraph_.tensors.indices()) {
      owners_.push_back(tensor);
      regions_.push_back(own_region(tensor));
    }
  }

  uint64_t peak_bytes() && {
    for (const OpIndex op : subgraph_.operators.indices()) share_without_work(op);
    for (const OpIndex op : subgraph_.operators.indices()) overwrite_input(op);
    std::vector<int64_t> changes(op_count_ + 2);
    for (const TensorIndex tensor : subgraph_.tensors.indices()) {
      const Region& region = regions_[tensor];
      if (owners_[tensor] != tensor || region.first_op > region.last_op) continue;
      changes[region.first_op] += static_cast<int64_t>(region.size_bytes);
      changes[region.last_op + 1] -= static_cast<int64_t>(region.size_bytes);
    }
    const IndexedVector<OpIndex, uint64_t> staged = staged_weight_bytes();
    uint64_t alive = 0;
    uint64_t peak = 0;
    for (const OpIndex op : subgraph_.operators.indices()) {
      alive += changes[static_cast<size_t>(op)];
      peak = std::max(peak, alive + scratch_bytes(op) + staged[op]);
    }
    return peak;
  }

 private:
  /// Whether this op can read or write bricks.
  bool takes_bricks(OpIndex index) const {
    using enum OpCode;
    constexpr OpCode kNeedRows[] = {Reshape, Squeeze, ExpandDims, Transpose, FullyConnected, Pack};
    return index != kNoOp && schedule_.role(index) != NpuRole::Cpu &&
           !std::ranges::contains(kNeedRows, subgraph_.operators[index].code);
  }

  Region own_region(TensorIndex index) const {
    const Tensor& tensor = subgraph_.tensors[index];
    if (model_.is_constant(tensor)) return {};
    const OpIndex writer = schedule_.connections().producer[index];
    const bool leaves = is_output(subgraph_, index) || tensor.is_variable;
    Region region{.first_op = std::max(static_cast<int>(writer), 0),
                  .last_op = leaves ? op_count_ : static_cast<int>(writer)};
    bool has_bricks = !leaves && takes_bricks(writer);
    for (const Use& use : schedule_.connections().consumers[index]) {
      region.last_op = std::max(region.last_op, static_cast<int>(use.op));
      has_bricks = has_bricks && takes_bricks(use.op);
    }
    const auto bricks = static_cast<int64_t>(values_in_bricks(FeatureMap(tensor.shape)));
    region.size_bytes =
        arena_aligned(has_bricks ? storage_bytes(tensor.type, bricks) : tensor_bytes(tensor));
    return region;
  }

  TensorIndex owner_of(TensorIndex tensor) const {
    while (owners_[tensor] != tensor) tensor = owners_[tensor];
    return tensor;
  }

  /// Puts `guest` in the region of `host`, which keeps its size.
  void place_in(TensorIndex guest, TensorIndex host) {
    guest = owner_of(guest);
    host = owner_of(host);
    Region& region = regions_[host];
    region.first_op = std::min(region.first_op, regions_[guest].first_op);
    region.last_op = std::max(region.last_op, regions_[guest].last_op);
    owners_[guest] = host;
  }

  void share_without_work(OpIndex index) {
    const Operator& op = subgraph_.operators[index];
    const NpuRole role = schedule_.role(index);
    if (role == NpuRole::View) {
      const TensorIndex data = op.input(op_row(op.code)->data_input);
      for (const TensorIndex output : op.outputs) {
        if (data != kNoTensor) place_in(output, data);
      }
    } else if (role == NpuRole::Fused || role == NpuRole::Join) {
      for (const TensorIndex input : op.inputs) {
        if (input != kNoTensor && schedule_.is_handed_over(input)) place_in(input, op.outputs[0]);
      }
    }
  }

  /// An elementwise op writes over an input that nothing reads afterwards.
  void overwrite_input(OpIndex index) {
    using enum OpCode;
    constexpr OpCode kElementwise[] = {Add,  Sub,      Mul,   Maximum,   Minimum, Abs,
                                       Relu, Relu6,    Tanh,  HardSwish, Gelu,    LeakyRelu,
                                       Exp,  Logistic, Rsqrt, Quantize};
    const Operator& op = subgraph_.operators[index];
    if (schedule_.role(index) != NpuRole::Pass || op.outputs.empty() ||
        !std::ranges::contains(kElementwise, op.code)) {
      return;
    }
    const Region& output = regions_[owner_of(op.outputs[0])];
    const int now = static_cast<int>(index);
    for (const TensorIndex input : op.inputs) {
      if (input == kNoTensor) continue;
      const Region& region = regions_[owner_of(input)];
      if (region.last_op == now && output.first_op == now && region.size_bytes == output.size_bytes)
        return place_in(op.outputs[0], input);
    }
  }

  /// A softmax keeps its exponentials in 32 bits, and works out each row's reciprocal in bricks.
  static uint64_t softmax_scratch_bytes(const Tensor& tensor) {
    const FeatureMap map(tensor.shape);
    const uint64_t exponentials = values_in_bricks(map) * kAccumulatorBytes;
    const uint64_t row_values = map.pixels() * kBrickChannels * kAccumulatorBytes;
    // The output is not needed yet at that point. Only in int16 is the input still needed.
    if (tensor.type == TensorType::Int16)
      return exponentials + std::max(exponentials, row_values) - tensor_bytes(tensor);
    return exponentials + std::max(exponentials, 3 * row_values) - 2 * tensor_bytes(tensor);
  }

  uint64_t scratch_bytes(OpIndex index) const {
    const StoredOp stored(model_, {index_, index});
    if (schedule_.role(index) == NpuRole::Cpu) {
      const OpMemory memory = micro_op_memory(subgraph_, stored.op);
      return std::ranges::fold_left(memory.scratch_bytes, uint64_t{0}, std::plus());
    }
    if (stored.output() == nullptr) return 0;
    if (stored.op.code == OpCode::Softmax) return softmax_scratch_bytes(*stored.output());
    if (stored.op.code != OpCode::UnidirectionalSequenceLstm) return 0;
    const auto cells = static_cast<int32_t>(FeatureMap(stored.output()->shape).depth);
    return kLstmCellScratchBytes * values_in_bricks(FeatureMap({cells}));
  }

  /// The weights that are in SRAM during each op. While one pass runs, Vela copies in as much of
  /// the next one's weights as that time allows, and the rest follows in slices.
  IndexedVector<OpIndex, uint64_t> staged_weight_bytes() const {
    IndexedVector<OpIndex, uint64_t> staged(subgraph_.operators.size(), 0);
    OpIndex previous = kNoOp;
    double spare_bytes = 0;
    for (const OpIndex index : subgraph_.operators.indices()) {
      const StoredOp stored(model_, {index_, index});
      if (schedule_.role(index) != NpuRole::Pass || stored.output() == nullptr) continue;
      // The U85 does these in the same pass as the layer before them.
      const bool is_chained = stored.op.code == OpCode::Add || stored.op.code == OpCode::Mul;
      if (is_chained && runtime_ == Runtime::EthosU85) continue;
      const FeatureMap output(stored.output()->shape);
      const uint64_t whole = encoded_weight_bytes(stored, runtime_);
      uint64_t ahead = 0;
      if (output.pixels() > most_streamed_pixels(runtime_)) {
        ahead = static_cast<uint64_t>(std::clamp(
            spare_bytes, 0.0, static_cast<double>(std::min(whole, kMostPrefetchedBytes))));
        // Vela fetches from half to all of that ahead, by a search that is not repeated here.
        if (previous != kNoOp) staged[previous] += ahead * 3 / 4;
        const uint64_t slices =
            whole * 2 * kSliceChannels / std::max(output.depth, 2 * kSliceChannels);
        staged[index] = std::max(ahead, slices);
      }
      const double cycles = ethos_cycles(model_, {index_, index}, schedule_, runtime_);
      spare_bytes =
          cycles * ethos_weight_bytes_a_cycle(runtime_) - static_cast<double>(whole - ahead);
      previous = index;
    }
    return staged;
  }

  const Model& model_;
  SubgraphIndex index_;
  const Subgraph& subgraph_;
  Runtime runtime_;
  EthosSchedule schedule_;
  int op_count_;
  IndexedVector<TensorIndex, TensorIndex> owners_;
  IndexedVector<TensorIndex, Region> regions_;  ///< Only an owner's counts.
};

}  // namespace

uint64_t estimate_ethos_arena(const Model& model, Runtime runtime) {
  uint64_t total = 0;
  for (const SubgraphIndex subgraph : model.subgraphs.indices())
    total += NpuArena(model, subgraph, runtime).peak_bytes();
  return arena_aligned(total);
}

}  // namespace bitpress
