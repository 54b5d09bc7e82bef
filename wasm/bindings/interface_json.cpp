#include "core/base/json.h"
#include "core/format/model/edit.h"
#include "core/format/model/reader.h"
#include "core/format/model/writer.h"
#include "core/graph/inspect/inspect.h"
#include "core/graph/interface/interface.h"
#include "core/rules/ops/versions.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

std::optional<TensorType> type_option(const Call& call, const char* key) {
  const auto name = call.text(key) ? call.text(key) : call.text("io");
  return name ? tensor_type_named(*name) : std::nullopt;
}

InterfaceRequest request_of(const Call& call) {
  InterfaceRequest request{type_option(call, "inputType"), type_option(call, "outputType")};
  if (!request.inputs && !request.outputs) {
    fail(ErrorKind::BadArgument, "Give a type for the inputs, the outputs or both");
  }
  const Json parameters = call.options().value("parameters", Json::object());
  for (const auto& [name, given] : parameters.get_ref<const Json::object_t&>()) {
    request.parameters.push_back(
        {name, given.at("scale").get<float>(), given.value("zeroPoint", int64_t{0})});
  }
  return request;
}

void change(Call& call) {
  Model model = *call.model();
  const InterfaceChanges changes = change_interface(model, request_of(call));
  if (changes.changed_ports == 0) {
    fail(ErrorKind::Unchanged,
         "Nothing to change: every input and output that holds real numbers already has the type "
         "asked for");
  }
  compact(model);
  update_versions(model);
  const Data file = serialize(model);
  Json result = interface_json(read_model(file));
  result["warnings"] = changes.warnings;
  call.reply(result);
  call.reply_file(file);
}

}  // namespace

EMSCRIPTEN_BINDINGS(interface) { export_call<change>("changeInterface"); }

}  // namespace bitpress::bindings
