// A recipe: parsed, matched against a model's names, and written again.

#include "core/base/json.h"
#include "core/format/model/edit.h"
#include "core/rules/recipe/parse.h"
#include "core/rules/recipe/resolve.h"
#include "tests/fuzz/attempt.h"

namespace bitpress {
namespace {

Model chain_of_ops() {
  Model model;
  Subgraph& subgraph = model.subgraphs.emplace_back();
  TensorIndex last = subgraph.tensors.add({.name = "serving_default_input:0"});
  subgraph.inputs = {last};
  for (const OpCode code : {OpCode::Conv2D, OpCode::FullyConnected, OpCode::Softmax}) {
    const TensorIndex next = subgraph.tensors.add(
        {.name = concat("model/größe_", code, "/aaaaaaaaaaaa;", name_of(code))});
    subgraph.operators.add(unary_op(code, last, next));
    last = next;
  }
  subgraph.outputs = {last};
  return model;
}

}  // namespace
}  // namespace bitpress

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  using namespace bitpress;
  static const Model model = chain_of_ops();
  const std::string_view text(reinterpret_cast<const char*>(bytes), size);
  attempt(
      [&] { section_recipe(parse_json(text, ErrorKind::BadRecipe, "It"), "tf_lite_embedder"); });
  attempt([&] {
    const Recipe recipe = parse_recipe(text);
    resolve_recipe(recipe, model);
    require_success([&] { parse_recipe(json_text(recipe)); });
  });
  return 0;
}
