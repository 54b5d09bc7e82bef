#include "core/base/json.h"
#include "core/inspect/inspect.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void model_interface(Call& call) { call.reply(interface_json(*call.model())); }

}  // namespace

EMSCRIPTEN_BINDINGS(inspection) { export_call<model_interface>("modelInterface"); }

}  // namespace bitpress::bindings
