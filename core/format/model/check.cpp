#include "core/format/model/check.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/decode.h"
#include "core/format/model/graph.h"
#include "core/format/model/sparse.h"

namespace bitpress {
namespace {

template <class Index, class Element>
void check_index(const IndexedVector<Index, Element>& all, Index index, std::string_view what) {
  if (!all.contains(index)) {
    fail(ErrorKind::Malformed, "It refers to ", what, ' ', index, ", but there are ", all.size());
  }
}

void check_tensors(const Subgraph& subgraph, const std::vector<TensorIndex>& indices) {
  for (const TensorIndex index : indices) check_index(subgraph.tensors, index, "tensor");
}

/// Runs `check`, and says before its message which part of the model is at fault.
template <class Check, class Describe>
void check_part(Check check, Describe describe_part) {
  try {
    check();
  } catch (const Error& error) {
    fail(error.kind(), "The model cannot be read at ", describe_part(), ". ", error.what());
  }
}

void check_block_parameters(const Model& model, const Subgraph& subgraph, const Tensor& tensor) {
  const BlockQuantization& blocks = *tensor.quantization.blocks;
  const uint64_t count = ParameterGrid(tensor.quantization, tensor.shape).parameter_count();
  const auto check = [&](TensorIndex index, std::string_view what, bool may_be_single) {
    check_index(subgraph.tensors, index, "tensor");
    const Tensor& parameters = subgraph.tensors[index];
    check_index(model.buffers, parameters.buffer, "buffer");
    if (!is_numeric(parameters.type) ||
        (!model.is_constant(parameters) && parameters.external_buffer == 0)) {
      fail(ErrorKind::Malformed, "Its block ", what, " are not constant numbers");
    }
    const auto found = static_cast<uint64_t>(element_count(parameters.shape));
    if (found != count && !(may_be_single && found == 1)) {
      fail(ErrorKind::Malformed, "It has ", found, " block ", what, ", but needs ", count);
    }
  };
  check(blocks.scales, "scales", false);
  if (blocks.zero_points != kNoTensor) check(blocks.zero_points, "zero points", true);
}

void check_quantization(const Model& model, const Subgraph& subgraph, const Tensor& tensor) {
  const Quantization& quantization = tensor.quantization;
  const size_t count = quantization.scales.size();
  if (quantization.zero_points.size() != count) {
    fail(ErrorKind::Malformed, "It has ", count, " scales but ", quantization.zero_points.size(),
         " zero points");
  }
  for (const int64_t zero_point : quantization.zero_points) {
    if (zero_point != static_cast<int32_t>(zero_point)) {
      fail(ErrorKind::Malformed, "Its zero point ", zero_point, " does not fit 32 bits");
    }
  }
  if (quantization.blocks) {
    check_block_parameters(model, subgraph, tensor);
  } else if (count > 1 && count != ParameterGrid(quantization, tensor.shape).parameter_count()) {
    fail(ErrorKind::Malformed, "It has ", count, " scales along axis ", quantization.axis,
         " of shape ", shape_text(tensor.shape));
  }
}

void check_tensor(const Model& model, const Subgraph& subgraph, const Tensor& tensor,
                  bool may_be_compressed) {
  int64_t stored = element_count(tensor.shape);
  if (!tensor.shape_signature.empty() && tensor.shape_signature.size() != tensor.shape.size()) {
    fail(ErrorKind::Malformed, "Its shape has ", tensor.shape.size(),
         " axes, but its shape signature ", tensor.shape_signature.size());
  }
  check_index(model.buffers, tensor.buffer, "buffer");
  if (tensor.sparsity) stored = stored_element_count(*tensor.sparsity, tensor.shape);
  const uint64_t size = model.data_of(tensor).size();
  if (size != 0 && size < storage_bytes(tensor.type, stored) && !may_be_compressed) {
    fail(ErrorKind::Malformed, "Its ", stored, ' ', name_of(tensor.type), " values need ",
         storage_bytes(tensor.type, stored), " bytes, but its buffer has ", size);
  }
  check_quantization(model, subgraph, tensor);
}

size_t fewest_callees(OpCode code) {
  if (code == OpCode::While || code == OpCode::If) return 2;
  return code == OpCode::CallOnce || code == OpCode::StablehloComposite ? 1 : 0;
}

void check_operator(const Model& model, const Subgraph& subgraph, const Operator& op) {
  for (const TensorIndex input : op.inputs) {
    if (input != kNoTensor) check_index(subgraph.tensors, input, "tensor");
  }
  check_tensors(subgraph, op.outputs);
  check_tensors(subgraph, op.intermediates);
  for (const TensorIndex output : op.outputs) {
    if (model.is_constant(subgraph.tensors[output])) {
      fail(ErrorKind::Malformed, "It writes to tensor ", output, ", which is a constant");
    }
  }
  const std::vector<SubgraphIndex> callees = called_subgraphs(op);
  if (callees.size() < fewest_callees(op.code)) fail(ErrorKind::Malformed, "It lacks its options");
  for (const SubgraphIndex callee : callees) check_index(model.subgraphs, callee, "subgraph");
}

void check_subgraph(const Model& model, SubgraphIndex index, bool may_be_compressed) {
  const Subgraph& subgraph = model.subgraphs[index];
  for (const TensorIndex tensor : subgraph.tensors.indices()) {
    check_part([&] { check_tensor(model, subgraph, subgraph.tensors[tensor], may_be_compressed); },
               [&] { return describe(model, TensorRef{index, tensor}); });
  }
  for (const OpIndex op : subgraph.operators.indices()) {
    check_part([&] { check_operator(model, subgraph, subgraph.operators[op]); },
               [&] { return describe(model, OpRef{index, op}); });
  }
  check_part(
      [&] {
        check_tensors(subgraph, subgraph.inputs);
        check_tensors(subgraph, subgraph.outputs);
      },
      [&] { return concat("the inputs and outputs of subgraph ", index); });
}

/// Finds how deep each subgraph's calls go, visiting each once.
class CallDepths {
 public:
  explicit CallDepths(const Model& model) : model_(model), heights_(model.subgraphs.size()) {}

  int height_of(SubgraphIndex index, int depth) {
    if (heights_[index] == kBeingVisited) {
      fail(ErrorKind::Malformed, "Subgraph ", index, " of the model calls itself");
    }
    if (depth + std::max(heights_[index], 1) > limits::kNestingDepth) {
      fail(ErrorKind::Limit, "The model's subgraphs nest deeper than ", limits::kNestingDepth,
           " levels");
    }
    if (heights_[index] > 0) return heights_[index];
    heights_[index] = kBeingVisited;
    int below = 0;
    for (const Operator& op : model_.subgraphs[index].operators) {
      for (const SubgraphIndex callee : called_subgraphs(op))
        below = std::max(below, height_of(callee, depth + 1));
    }
    return heights_[index] = below + 1;
  }

 private:
  static constexpr int kBeingVisited = -1;

  const Model& model_;
  IndexedVector<SubgraphIndex, int> heights_;
};

void check_signature(const Model& model, const Signature& signature) {
  check_index(model.subgraphs, signature.subgraph, "subgraph");
  for (const auto* ports : {&signature.inputs, &signature.outputs}) {
    for (const Signature::Port& port : *ports) {
      check_index(model.subgraphs[signature.subgraph].tensors, port.tensor, "tensor");
    }
  }
}

void check_metadata(const Model& model) {
  for (const Metadata& entry : model.metadata) check_index(model.buffers, entry.buffer, "buffer");
  for (const BufferIndex buffer : model.metadata_buffers)
    check_index(model.buffers, buffer, "buffer");
}

}  // namespace

void check_counts(uint64_t tensors, uint64_t operators) {
  if (tensors > limits::kTensors) {
    fail(ErrorKind::Limit, "The model has ", tensors, " tensors; the limit is ", limits::kTensors);
  }
  if (operators > limits::kOperators) {
    fail(ErrorKind::Limit, "The model has ", operators, " operators; the limit is ",
         limits::kOperators);
  }
}

void check_model(const Model& model) {
  if (model.subgraphs.empty()) fail(ErrorKind::Malformed, "The model has no subgraph");
  if (model.buffers.empty() || !model.buffers.front().empty()) {
    fail(ErrorKind::Malformed, "The model's buffer 0 must exist and be empty");
  }
  uint64_t tensors = 0;
  uint64_t operators = 0;
  for (const Subgraph& subgraph : model.subgraphs) {
    tensors += subgraph.tensors.size();
    operators += subgraph.operators.size();
  }
  check_counts(tensors, operators);
  check_part([&] { check_metadata(model); }, [] { return "its metadata"; });
  const bool may_be_compressed = find_metadata(model, "COMPRESSION_METADATA") != nullptr;
  for (const SubgraphIndex index : model.subgraphs.indices())
    check_subgraph(model, index, may_be_compressed);
  CallDepths depths(model);
  for (const SubgraphIndex index : model.subgraphs.indices()) depths.height_of(index, 0);
  for (const Signature& signature : model.signatures) {
    check_part([&] { check_signature(model, signature); },
               [&] { return concat("signature ", in_quotes(signature.key)); });
  }
}

}  // namespace bitpress
