#include "core/base/json.h"
#include "core/firmware/firmware.h"
#include "core/target/target_json.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void check(Call& call) {
  const auto target = call.options().value("target", Json()).get<Target>();
  const std::vector<TargetProblem> problems = check_target(*call.model(), target);
  call.reply(
      {{"version", 1}, {"target", target}, {"runs", problems.empty()}, {"problems", problems}});
}

void prepare_firmware(Call& call) {
  const Firmware firmware = bitpress::prepare_firmware(
      *call.model(), {.strip = call.flag("strip"), .force = call.flag("force")});
  call.reply(firmware);
  call.reply_model(firmware.model);
}

}  // namespace

EMSCRIPTEN_BINDINGS(target) {
  export_call<check>("checkTarget");
  export_call<prepare_firmware>("prepareFirmware");
}

}  // namespace bitpress::bindings
