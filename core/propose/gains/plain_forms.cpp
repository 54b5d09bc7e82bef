#include "core/propose/gains/plain_forms.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/text.h"
#include "core/fit/layers.h"
#include "core/format/model/decode.h"
#include "core/graph/edit/inline_call.h"
#include "core/graph/edit/op_builder.h"
#include "core/quantize/plan/ranges.h"
#include "core/rules/recipe/support.h"

namespace bitpress {
namespace {

bool multiplies_by_matrix(const Model& model, OpRef ref) {
  const Operator& op = model[ref];
  if (op.code != OpCode::BatchMatmul || op.options.flag("adj_x") || op.outputs.size() != 1 ||
      op.input(0) == kNoTensor || op.input(1) == kNoTensor) {
    return false;
  }
  const Tensor& input = model[TensorRef{ref.subgraph, op.input(0)}];
  const Tensor& weights = model[TensorRef{ref.subgraph, op.input(1)}];
  const size_t rank = weights.shape.size();
  return !model.is_constant(input) && is_float_constant(model, weights) && rank >= 2 &&
         rank <= input.shape.size() && element_count(weights.shape) > 0 &&
         element_count({weights.shape.begin(), weights.shape.end() - 2}) == 1;
}

/// The matrix with a row for each output.
TensorIndex rows_of_product(const Model& model, OpRef ref, OpBuilder& builder) {
  const TensorIndex stored = model[ref].input(1);
  const Shape shape = builder.tensor(stored).shape;
  const int32_t height = shape[shape.size() - 2];
  const int32_t width = shape.back();
  const std::vector<float> values = real_values(model, {ref.subgraph, stored});
  if (model[ref].options.flag("adj_y")) return builder.constant(stored, {height, width}, values);
  std::vector<float> rows(values.size());
  for (size_t at = 0; at < values.size(); ++at) rows[at % width * height + at / width] = values[at];
  return builder.constant(stored, {width, height}, rows);
}

/// Whether it takes a mean and a root, and is no more than a norm could be.
bool holds_norm(const Subgraph& body) {
  const auto has = [&](std::initializer_list<OpCode> codes) {
    return std::ranges::any_of(
        body.operators, [&](const Operator& op) { return std::ranges::contains(codes, op.code); });
  };
  using enum OpCode;
  return has({Mean, Sum}) && has({Rsqrt, Sqrt, Pow}) &&
         !has({FullyConnected, BatchMatmul, Conv2D}) && body.outputs.size() == 1 &&
         !is_input(body, body.outputs[0]) &&
         std::ranges::none_of(body.operators,
                              [](const Operator& op) { return !called_subgraphs(op).empty(); }) &&
         std::ranges::none_of(body.tensors, [](const Tensor& tensor) {
           return tensor.is_variable || tensor.quantization.is_quantized();
         });
}

/// Subgraphs keep their indices, so only the last can go. The others are emptied.
void drop_uncalled(Model& model, std::set<SubgraphIndex> bodies) {
  for (const SubgraphIndex entry : entry_subgraphs(model)) bodies.erase(entry);
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      for (const SubgraphIndex called : called_subgraphs(op)) bodies.erase(called);
    }
  }
  for (auto body = bodies.rbegin(); body != bodies.rend(); ++body) {
    if (static_cast<size_t>(*body) + 1 == model.subgraphs.size()) {
      model.subgraphs.pop_back();
    } else {
      model.subgraphs[*body] = {.name = model.subgraphs[*body].name};
    }
  }
}

}  // namespace

bool lower_products(Model& model, const ResolvedRecipe& settings) {
  NameSet names(model);
  std::map<BufferIndex, int> readers;
  for (const auto& [ref, count] : use_counts(model)) {
    if (ref.tensor != kNoTensor) readers[model[ref].buffer] += count;
  }
  bool changed = false;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    OpBuilder builder(model, index, names);
    for (const OpIndex position : model.subgraphs[index].operators.indices()) {
      const OpRef ref{index, position};
      Operator& op = model[ref];
      const OpSetting& setting = settings[ref].setting;
      // A matrix that others read too would be stored twice.
      if (!multiplies_by_matrix(model, ref) || readers[builder.tensor(op.input(1)).buffer] > 1 ||
          setting.mode() == Mode::Float || setting.weights.is_float ||
          why_passed_over(OpCode::FullyConnected, setting)) {
        continue;
      }
      const TensorIndex weights = rows_of_product(model, ref, builder);
      const int32_t rows = builder.tensor(weights).shape[0];
      const TensorIndex bias = builder.constant(op.outputs[0], {rows}, std::vector<float>(rows));
      builder.fully_connected(op.input(0), weights, bias, op.outputs[0]);
      op = builder.take_ops().front();
      changed = true;
    }
  }
  return changed;
}

bool inline_norms(Model& model, const ResolvedRecipe& settings) {
  NameSet names(model);
  std::set<SubgraphIndex> bodies;
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    Subgraph& caller = model.subgraphs[index];
    const auto ops = caller.operators;
    caller.operators.clear();
    for (const OpIndex position : ops.indices()) {
      const Operator& op = ops[position];
      const OpSetting& setting = settings[OpRef{index, position}].setting;
      const std::vector<SubgraphIndex> called = called_subgraphs(op);
      if (op.code != OpCode::StablehloComposite || setting.mode() != Mode::Static ||
          setting.activations->bits != 8 || called.size() != 1 || called[0] == index ||
          !holds_norm(model.subgraphs[called[0]]) || op.outputs.size() != 1 ||
          op.inputs.size() != model.subgraphs[called[0]].inputs.size()) {
        caller.operators.push_back(op);
        continue;
      }
      const size_t known = caller.tensors.size();
      OpCopier(model, index, model, index, true).append_inlined(op);
      for (Tensor& added : caller.tensors | std::views::drop(known))
        added.name = names.claim(concat(caller.tensors[op.outputs[0]].name, "/", added.name));
      bodies.insert(called[0]);
    }
  }
  drop_uncalled(model, bodies);
  return !bodies.empty();
}

}  // namespace bitpress
