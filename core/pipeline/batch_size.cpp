#include "core/pipeline/batch_size.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "core/base/error.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/run/runtime/interpreter.h"

namespace bitpress {
namespace {

class ShapeRecorder final : public Observer {
 public:
  void on_value(TensorRef ref, const Value& value) override { shapes[ref] = value.shape; }

  std::map<TensorRef, Shape> shapes;
};

/// Whether any input must grow or shrink.
bool check_inputs(const Model& model, int32_t batch_size) {
  bool must_resize = false;
  for (const SubgraphIndex entry : entry_subgraphs(model)) {
    for (const TensorIndex index : model.subgraphs[entry].inputs) {
      const Tensor& input = model[TensorRef{entry, index}];
      if (input.shape.empty() || input.shape[0] == batch_size) continue;
      // A RESHAPE may have the old size built in, and would then mix the samples in silence.
      if (input.shape_signature.empty() || input.shape_signature[0] >= 0) {
        fail(ErrorKind::Unsupported, "The batch size cannot become ", batch_size, ": the input ",
             quoted_name(input.name), " has the fixed shape ", shape_text(input.shape), ".");
      }
      must_resize = true;
    }
  }
  return must_resize;
}

/// Running the model once is shape inference for every op that the interpreter knows.
std::map<TensorRef, Shape> shapes_at(const Model& model, int32_t batch_size) {
  ShapeRecorder recorder;
  Interpreter interpreter(model);
  interpreter.set_observer(&recorder);
  for (const SubgraphIndex entry : entry_subgraphs(model)) {
    for (const TensorIndex input : model.subgraphs[entry].inputs) {
      Shape shape = model[TensorRef{entry, input}].shape;
      if (!shape.empty()) shape[0] = batch_size;
      Value& value = interpreter.resize({entry, input}, shape);
      std::memset(value.bytes, 0, value.size_bytes);
    }
    interpreter.invoke(entry);
  }
  return std::move(recorder.shapes);
}

bool is_dynamic_past_batch(const Tensor& tensor) {
  const Shape& signature = tensor.shape_signature;
  return !signature.empty() && std::any_of(signature.begin() + 1, signature.end(),
                                           [](int32_t extent) { return extent < 0; });
}

}  // namespace

void fix_batch_size(Model& model, int32_t batch_size) {
  if (check_inputs(model, batch_size)) {
    for (auto& [ref, shape] : shapes_at(model, batch_size)) {
      if (!model.is_constant(model[ref])) model[ref].shape = std::move(shape);
    }
  }
  bool stays_dynamic = false;
  for (const SubgraphIndex entry : entry_subgraphs(model)) {
    for (const TensorIndex index : model.subgraphs[entry].inputs) {
      Tensor& input = model[TensorRef{entry, index}];
      stays_dynamic = stays_dynamic || is_dynamic_past_batch(input);
      if (!input.shape_signature.empty() && !input.shape.empty())
        input.shape_signature[0] = batch_size;
    }
  }
  if (stays_dynamic) return;
  for (Subgraph& subgraph : model.subgraphs) {
    for (Tensor& tensor : subgraph.tensors) tensor.shape_signature.clear();
  }
}

}  // namespace bitpress
