#include "core/base/json.h"
#include "core/run/language/drive.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void generate_tokens(Call& call) {
  const auto stop_ids = call.options().value("stopIds", std::vector<int32_t>());
  call.reply(generate({*call.main_model(), call.companions()},
                      call.arrays().at(0).data.to_vector<int32_t>(),
                      call.integer("count").value_or(0), stop_ids, call.progress()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(language) { export_call<generate_tokens>("generate"); }

}  // namespace bitpress::bindings
