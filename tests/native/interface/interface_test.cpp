#include "core/graph/interface/interface.h"

#include <catch2/catch_test_macros.hpp>

#include "core/format/model/edit.h"
#include "core/format/model/graph.h"

namespace bitpress {

TEST_CASE("an output keeps its source when that source becomes another output") {
  const Quantization quantization{.scales = {0.5F}, .zero_points = {0}};
  Model model;
  Subgraph& graph = model.subgraphs.emplace_back();
  const auto add_codes = [&](const char* name) {
    return graph.tensors.add(
        {.name = name, .type = TensorType::Int8, .shape = {4}, .quantization = quantization});
  };
  const TensorIndex input = add_codes("input");
  const TensorIndex codes = add_codes("codes");
  const TensorIndex real = graph.tensors.add({.name = "real", .shape = {4}});
  graph.operators = {unary_op(OpCode::Relu, input, codes),
                     unary_op(OpCode::Dequantize, codes, real)};
  graph.inputs = {input};
  graph.outputs = {codes, real};

  const InterfaceChanges changes =
      change_interface(model, {.outputs = TensorType::Int8, .parameters = {{"codes", 0.25F, 0}}});

  CHECK(changes.changed_ports == 2);
  const Connections connections(graph);
  for (const Operator& op : graph.operators)
    CHECK((op.inputs[0] == input || connections.producer[op.inputs[0]] != kNoOp));
  for (const TensorIndex output : graph.outputs) CHECK(connections.producer[output] != kNoOp);
}

}  // namespace bitpress
