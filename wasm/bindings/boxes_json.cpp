#include <algorithm>

#include "core/base/json.h"
#include "core/validate/box_comparison.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

Json boxes_json(const std::vector<CountedBox>& boxes) {
  Json list = Json::array();
  for (const auto& [box, is_matched] : boxes) {
    list.push_back({{"left", box.corners[0]},
                    {"top", box.corners[1]},
                    {"right", box.corners[2]},
                    {"bottom", box.corners[3]},
                    {"score", box.score},
                    {"classIndex", box.category},
                    {"matched", is_matched}});
  }
  return list;
}

/// The arrays are float32. The first `referenceCount` are the original's, and the rest the
/// result's.
void compare_boxes_of_sample(Call& call) {
  const auto model = call.model();
  SubgraphIndex subgraph = kMainSubgraph;
  if (const auto key = call.text("signature")) {
    const auto signature = std::ranges::find(model->signatures, *key, &Signature::key);
    if (signature == model->signatures.end())
      fail(ErrorKind::BadArgument, "The model has no signature ", in_quotes(*key));
    subgraph = signature->subgraph;
  }
  const auto count = call.options().at("referenceCount").get<size_t>();
  std::vector<OutputValues> expected;
  std::vector<OutputValues> found;
  for (const Array& array : call.arrays()) {
    if (array.type != TensorType::Float32)
      fail(ErrorKind::BadData, "Boxes are read from float32 outputs, not ", name_of(array.type));
    (expected.size() < count ? expected : found)
        .push_back({array.shape, array.data.to_vector<float>()});
  }
  Json list = Json::array();
  for (const BoxComparison& comparison :
       compare_boxes(*model, subgraph, std::move(expected), std::move(found))) {
    list.push_back({{"output", comparison.position},
                    {"inPixels", comparison.is_in_pixels},
                    {"reference", boxes_json(comparison.reference)},
                    {"quantized", boxes_json(comparison.candidate)}});
  }
  call.reply(list);
}

}  // namespace

EMSCRIPTEN_BINDINGS(boxes) { export_call<compare_boxes_of_sample>("compareBoxes"); }

}  // namespace bitpress::bindings
