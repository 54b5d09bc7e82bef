#include "core/base/json.h"
#include "core/format/describe/description.h"
#include "core/format/model/reader.h"
#include "core/format/model/writer.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void build(Call& call) {
  std::vector<Attachment> attachments;
  for (const Array& array : call.arrays()) attachments.push_back({array.type, array.data});
  const Model model = build_model(call.options().at("description"), attachments);
  const Data file = serialize(model, call.flag("offsetBuffers") ? 0 : kFlatbufferBytes);
  if (call.flag("check", true)) read_model(file);
  call.reply_file(file);
}

void describe(Call& call) {
  std::vector<Data> attachments;
  call.reply(describe_model(*call.model(), attachments));
  for (const Data& data : attachments) call.reply_bytes(data.load()->as<uint8_t>());
}

}  // namespace

EMSCRIPTEN_BINDINGS(model_description) {
  export_call<build>("buildModel");
  export_call<describe>("describeModel");
}

}  // namespace bitpress::bindings
