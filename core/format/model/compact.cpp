#include <algorithm>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/format/model/edit.h"
#include "core/format/model/file_kind.h"

namespace bitpress {
namespace {

/// Shapes, axes and paddings repeat often. Weights rarely do, and may be costly to compute.
constexpr uint64_t kLargestMergedBytes = 64;

/// Calls `visit` on each reference from the subgraph's ends and operators to a tensor.
template <class Visit>
void for_each_reference(Subgraph& subgraph, const std::vector<Signature*>& signatures,
                        Visit visit) {
  const auto visit_all = [&](std::vector<TensorIndex>& indices) {
    for (TensorIndex& index : indices) visit(index);
  };
  visit_all(subgraph.inputs);
  visit_all(subgraph.outputs);
  for (Operator& op : subgraph.operators) {
    for (auto* operands : {&op.inputs, &op.outputs, &op.intermediates}) visit_all(*operands);
  }
  for (Signature* signature : signatures) {
    for (Signature::Port& port : signature->inputs) visit(port.tensor);
    for (Signature::Port& port : signature->outputs) visit(port.tensor);
  }
}

IndexedVector<TensorIndex, bool> live_tensors(Subgraph& subgraph,
                                              const std::vector<Signature*>& signatures) {
  IndexedVector<TensorIndex, bool> is_live(subgraph.tensors.size());
  std::vector<TensorIndex> waiting;
  for_each_reference(subgraph, signatures, [&](TensorIndex index) { waiting.push_back(index); });
  while (!waiting.empty()) {
    const TensorIndex index = waiting.back();
    waiting.pop_back();
    if (index == kNoTensor || is_live[index]) continue;
    is_live[index] = true;
    if (const auto& blocks = subgraph.tensors[index].quantization.blocks) {
      waiting.insert(waiting.end(), {blocks->scales, blocks->zero_points});
    }
  }
  return is_live;
}

IndexedVector<TensorIndex, TensorIndex> drop_dead_tensors(
    Subgraph& subgraph, const std::vector<Signature*>& signatures) {
  const auto is_live = live_tensors(subgraph, signatures);
  IndexedVector<TensorIndex, TensorIndex> moves;
  IndexedVector<TensorIndex, Tensor> kept;
  for (const TensorIndex index : subgraph.tensors.indices()) {
    moves.add(is_live[index] ? kept.add(std::move(subgraph.tensors[index])) : kNoTensor);
  }
  subgraph.tensors = std::move(kept);
  const auto move = [&](TensorIndex& index) {
    if (index != kNoTensor) index = moves[index];
  };
  for_each_reference(subgraph, signatures, move);
  for (Tensor& tensor : subgraph.tensors) {
    if (auto& blocks = tensor.quantization.blocks) {
      move(blocks->scales);
      move(blocks->zero_points);
    }
  }
  return moves;
}

void merge_small_buffers(Model& model) {
  std::unordered_map<std::string, BufferIndex> first_with;
  for (Subgraph& subgraph : model.subgraphs) {
    const auto is_empty_constant = find_empty_constants(subgraph);
    for (const TensorIndex index : subgraph.tensors.indices()) {
      Tensor& tensor = subgraph.tensors[index];
      const Data& data = model.data_of(tensor);
      const bool is_index_like =
          tensor.type == TensorType::Int32 && !tensor.quantization.is_quantized();
      if (data.empty()) {
        if (!is_empty_constant[index]) tensor.buffer = kEmptyBuffer;
      } else if (is_index_like && !tensor.is_variable && data.size() <= kLargestMergedBytes) {
        tensor.buffer =
            first_with.emplace(head_of(data, kLargestMergedBytes), tensor.buffer).first->second;
      }
    }
  }
}

void drop_dead_buffers(Model& model) {
  std::vector<BufferIndex*> references;
  for (Subgraph& subgraph : model.subgraphs) {
    for (Tensor& tensor : subgraph.tensors) references.push_back(&tensor.buffer);
  }
  for (Metadata& entry : model.metadata) references.push_back(&entry.buffer);
  for (BufferIndex& buffer : model.metadata_buffers) references.push_back(&buffer);

  IndexedVector<BufferIndex, bool> is_live(model.buffers.size());
  is_live[kEmptyBuffer] = true;
  for (const BufferIndex* reference : references) is_live[*reference] = true;
  IndexedVector<BufferIndex, BufferIndex> moves;
  IndexedVector<BufferIndex, Data> kept;
  for (const BufferIndex index : model.buffers.indices()) {
    moves.add(is_live[index] ? kept.add(std::move(model.buffers[index])) : kEmptyBuffer);
  }
  model.buffers = std::move(kept);
  for (BufferIndex* reference : references) *reference = moves[*reference];
}

}  // namespace

TensorMoves compact(Model& model) {
  IndexedVector<SubgraphIndex, std::vector<Signature*>> signatures(model.subgraphs.size());
  for (Signature& signature : model.signatures)
    signatures[signature.subgraph].push_back(&signature);
  TensorMoves moves;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    moves.add(drop_dead_tensors(model.subgraphs[index], signatures[index]));
  }
  merge_small_buffers(model);
  drop_dead_buffers(model);
  return moves;
}

}  // namespace bitpress
