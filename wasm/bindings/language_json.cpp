#include "core/base/json.h"
#include "core/run/language/drive.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void generate_tokens(Call& call) {
  const auto limit = [&](const char* key) {
    return static_cast<size_t>(call.integer(key).value_or(INT32_MAX));
  };
  call.reply(generate({*call.main_model(), call.companions()},
                      call.options().at("prompts").get<std::vector<std::vector<int32_t>>>(),
                      {limit("count"), limit("length"),
                       call.options().value("stopIds", std::vector<int32_t>()), call.flag("draws")},
                      call.progress()));
}

}  // namespace

EMSCRIPTEN_BINDINGS(language) { export_call<generate_tokens>("generate"); }

}  // namespace bitpress::bindings
