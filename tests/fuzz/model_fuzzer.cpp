// A .tflite file through all that a user can do with it: read, inspect, write, expand look-up
// tables, normalize, change the interface, quantize and run.

#include <algorithm>

#include "core/base/json.h"
#include "core/format/lut/stored.h"
#include "core/format/model/edit.h"
#include "core/format/model/reader.h"
#include "core/format/model/writer.h"
#include "core/graph/inspect/inspect.h"
#include "core/graph/interface/interface.h"
#include "core/graph/normalize/normalize.h"
#include "core/pipeline/quantize.h"
#include "core/rules/recipe/parse.h"
#include "core/run/runtime/interpreter.h"
#include "tests/fuzz/attempt.h"

namespace bitpress {
namespace {

/// Larger tensors are valid too, but would spend the time on arithmetic.
constexpr int64_t kMostElements = 1 << 13;

bool is_small(const Model& model) {
  return std::ranges::all_of(model.subgraphs, [](const Subgraph& subgraph) {
    return std::ranges::all_of(subgraph.tensors, [](const Tensor& tensor) {
      return element_count(tensor.shape) <= kMostElements;
    });
  });
}

/// Reducing the empty axis of [1000, 0, 1000] rightly makes a million elements out of none.
bool stays_small(const Model& model) {
  return std::ranges::all_of(model.subgraphs, [](const Subgraph& subgraph) {
    return std::ranges::all_of(subgraph.tensors, [](const Tensor& tensor) {
      double elements = 1;
      for (const auto length : tensor.shape) elements *= std::max<double>(length, 1);
      return elements <= kMostElements;
    });
  });
}

void write_and_read(const Model& model) {
  const Data file = Data::copy_of(serialize(model).load()->as<uint8_t>());
  require_success([&] { read_model(file); });
}

void inspect_tensors(const Model& model) {
  for (const TensorIndex index : model.subgraphs[kMainSubgraph].tensors.indices()) {
    const TensorRef ref{kMainSubgraph, index};
    attempt([&] { read_tensor_values(model, ref, {.start = 1}).real.load(); });
  }
}

void run(const Model& model) {
  Interpreter interpreter(model, {.skip_unsupported = true});
  for (const TensorIndex index : model.subgraphs[kMainSubgraph].inputs) {
    const TensorRef ref{kMainSubgraph, index};
    const Value& input = interpreter.resize(ref, model[ref].shape);
    std::fill_n(input.bytes, input.size_bytes, 1);
  }
  interpreter.invoke(kMainSubgraph);
}

void change_ends(Model model, TensorType type) {
  change_interface(model, {.inputs = type, .outputs = type});
  compact(model);
  write_and_read(model);
}

void quantize_with(const Model& model, const Model& normalized, const Recipe& recipe) {
  Statistics statistics;
  for (const Subgraph& subgraph : normalized.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) statistics.tensors[tensor.name].range = {-1, 2};
  }
  write_and_read(quantize(model, 0, recipe, {.statistics = statistics}).model);
}

void exercise(ByteView bytes) {
  static const Recipe recipes[] = {
      built_in_recipe("static_wi8_ai8"), built_in_recipe("static_wi8_ai16"),
      built_in_recipe("dynamic_wi8_afp32"), built_in_recipe("weight_only_wi4_afp32")};
  Model model = read_model(Data::copy_of(bytes));
  json_text(inspection_json(model, bytes.size()));
  write_and_read(model);
  if (!is_small(model)) return;
  inspect_tensors(model);
  decompress(model);
  if (stays_small(model)) attempt([&] { run(model); });
  attempt(
      [&] { change_ends(model, bytes.size() % 8 < 4 ? TensorType::Uint8 : TensorType::Float32); });
  const Model normalized = normalize(model).model;
  write_and_read(normalized);
  quantize_with(model, normalized, recipes[bytes.size() / 4 % std::size(recipes)]);
}

}  // namespace
}  // namespace bitpress

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  bitpress::attempt([&] { bitpress::exercise({bytes, size}); });
  return 0;
}
