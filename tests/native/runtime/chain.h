#pragma once

#include "core/format/model/edit.h"

namespace bitpress {

/// A chain of one-input ops on `width` floats, whose tensor i + 1 is op i's output.
inline Model chain(const std::vector<OpCode>& codes, int32_t width = 2) {
  Model model;
  Subgraph graph;
  TensorIndex last = graph.tensors.add({.shape = {width}});
  graph.inputs = {last};
  for (const OpCode code : codes) {
    const TensorIndex next = graph.tensors.add({.shape = {width}});
    graph.operators.add(unary_op(code, last, next));
    last = next;
  }
  graph.outputs = {last};
  model.subgraphs.add(graph);
  return model;
}

}  // namespace bitpress
