#include "core/run/language/op_stage.h"

#include <algorithm>
#include <cstring>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/format/model/short_names.h"
#include "core/graph/edit/inline_call.h"
#include "core/run/kernels/gemm.h"

namespace bitpress {
namespace {

Model model_of_stage(const WindowGraph& graph, const Stage& stage) {
  Model model;
  Subgraph& subgraph = model.subgraphs.emplace_back();
  OpCopier copier(graph.model(), kMainSubgraph, model, kMainSubgraph, false);
  for (const OpIndex op : stage.ops) subgraph.operators.push_back(copier.copy(graph[op]));
  for (const TensorIndex input : stage.inputs) subgraph.inputs.push_back(copier.copy(input));
  for (const TensorIndex output : stage.outputs) subgraph.outputs.push_back(copier.copy(output));
  for (const CarriedState& state : stage.states)
    subgraph.outputs.push_back(copier.copy(state.output));
  return model;
}

/// The corner of a matrix outside of which all is zero. A window fills little of a long cache.
kernels::Matrix filled_part(const float* data, size_t rows, size_t columns) {
  kernels::Matrix part{data, 1, 1, columns};
  for (size_t row = 0; row < rows; ++row) {
    size_t end = columns;
    while (end > 0 && data[row * columns + end - 1] == 0) --end;
    if (end > 0) part.rows = row + 1;
    part.columns = std::max(part.columns, end);
  }
  return part;
}

}  // namespace

OpStage::OpStage(const WindowGraph& graph, const Stage& stage)
    : graph_(graph), stage_(stage), model_(model_of_stage(graph, stage)), interpreter_(model_) {}

void OpStage::run(WindowValues& values, size_t tokens) {
  const Subgraph& subgraph = model_.subgraphs[kMainSubgraph];
  const size_t runs = stage_.kind == Stage::Kind::TokenOps ? tokens : 1;
  std::vector<ByteView> inputs;
  for (const TensorIndex input : stage_.inputs)
    inputs.emplace_back(values.at(input)->data(), graph_.bytes_of(input));
  // The stage's own outputs are followed by its states, which replace the inputs that they began
  // as.
  std::vector<TensorIndex> results = stage_.outputs;
  for (const CarriedState& state : stage_.states) results.push_back(state.input);
  std::vector<std::shared_ptr<Memory>> outputs;
  for (const TensorIndex result : results) {
    const uint64_t count = graph_.is_per_token(result) ? runs : 1;
    outputs.push_back(std::make_shared<Memory>(count * graph_.bytes_of(result)));
  }
  const auto assign = [&](size_t position, const uint8_t* bytes) {
    const TensorRef ref{kMainSubgraph, subgraph.inputs[position]};
    interpreter_.assign(ref, model_[ref].shape, {bytes, inputs[position].size()});
  };
  for (size_t run = 0; run < runs; ++run) {
    for (size_t position = 0; position < inputs.size(); ++position) {
      if (run == 0 || graph_.is_per_token(stage_.inputs[position]))
        assign(position, inputs[position].data() + run * inputs[position].size());
    }
    interpreter_.invoke(kMainSubgraph);
    for (size_t position = 0; position < outputs.size(); ++position) {
      const bool is_per_token = graph_.is_per_token(results[position]);
      if (!is_per_token && position < stage_.outputs.size() && run + 1 < runs) continue;
      const Value& value = interpreter_.value({kMainSubgraph, subgraph.outputs[position]});
      if (value.size_bytes * (is_per_token ? runs : 1) != outputs[position]->size())
        refuse_layout(concat("the shape of ", quoted_name(value.tensor->name), " is not fixed"));
      std::memcpy(outputs[position]->data() + (is_per_token ? run * value.size_bytes : 0),
                  value.bytes, value.size_bytes);
    }
    for (size_t position = stage_.outputs.size(); position < outputs.size(); ++position) {
      assign(std::ranges::find(stage_.inputs, results[position]) - stage_.inputs.begin(),
             outputs[position]->data());
    }
  }
  for (size_t position = 0; position < outputs.size(); ++position)
    values[results[position]] = outputs[position];
}

void write_cache(const WindowGraph& graph, const Operator& op, WindowValues& values,
                 size_t tokens) {
  const Shape& whole = graph[op.inputs[0]].shape;
  const Shape& part = graph[op.inputs[1]].shape;
  const size_t rank = whole.size();
  const size_t element_bytes = type_row(graph[op.inputs[0]].type).bits / 8;
  const Memory& old = *values.at(op.inputs[0]);
  const auto cache = std::make_shared<Memory>(old.size());
  std::ranges::copy(old.as<uint8_t>(), cache->data());

  // Where each innermost run of the update lies in the cache, when it starts at the origin.
  std::vector<size_t> strides(rank, element_bytes);
  std::vector<size_t> runs{0};
  for (size_t axis = rank - 1; axis-- > 0;) {
    strides[axis] = strides[axis + 1] * whole[axis + 1];
    const size_t inner = runs.size();
    for (size_t run = inner; run < inner * part[axis]; ++run)
      runs.push_back(runs[run - inner] + strides[axis]);
  }
  std::vector<int64_t> starts(tokens * rank);
  unpack_codes(graph[op.inputs[2]].type, values.at(op.inputs[2])->as<uint8_t>(), 0, starts);
  const uint8_t* from = values.at(op.inputs[1])->data();
  const size_t run_bytes = part.back() * element_bytes;
  for (size_t token = 0; token < tokens; ++token) {
    uint8_t* origin = cache->data();
    for (size_t axis = 0; axis < rank; ++axis) {
      origin += strides[axis] *
                std::clamp<int64_t>(starts[token * rank + axis], 0, whole[axis] - part[axis]);
    }
    for (const size_t run : runs) {
      std::memcpy(origin + run, from, run_bytes);
      from += run_bytes;
    }
  }
  values[op.outputs[0]] = cache;
}

void attend(const WindowGraph& graph, const Operator& op, WindowValues& values, size_t tokens) {
  const Shape& left = graph[op.inputs[0]].shape;
  const Shape& right = graph[op.inputs[1]].shape;
  const size_t depth = left.back();
  const size_t rows = element_count(left) / depth;
  const size_t columns = element_count(graph[op.outputs[0]].shape) / rows;
  const size_t rows_a_matrix = rows / (element_count(right) / (depth * columns));
  const float* queries = values.at(op.inputs[0])->as<float>().data();
  const float* cache = values.at(op.inputs[1])->as<float>().data();
  const auto output = std::make_shared<Memory>(uint64_t{tokens} * rows * columns * sizeof(float));
  std::ranges::fill(output->as<float>(), 0.0F);
  kernels::Matrix matrix;
  for (size_t row = 0; row < rows; ++row) {
    if (row % rows_a_matrix == 0) {
      const float* data = cache + row / rows_a_matrix * depth * columns;
      matrix = op.options.flag("adj_y") ? filled_part(data, columns, depth).transposed()
                                        : filled_part(data, depth, columns);
    }
    kernels::gemm({queries + row * depth, tokens, matrix.rows, rows * depth}, matrix,
                  output->as<float>().data() + row * columns, rows * columns, kernels::Update::Add);
  }
  values[op.outputs[0]] = output;
}

}  // namespace bitpress
