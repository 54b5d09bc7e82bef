#include "core/base/json.h"
#include "core/graph/firmware/firmware.h"
#include "core/graph/firmware/footprint.h"
#include "core/rules/target/stored_op.h"
#include "core/rules/target/target_json.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

const Tensor* named_tensor(const Model& model, const TargetProblem& problem) {
  if (problem.tensor) return &model[*problem.tensor];
  return problem.op ? StoredOp(model, *problem.op).output() : nullptr;
}

void check(Call& call) {
  const auto target = call.options().value("target", Json()).get<Target>();
  const auto model = call.model();
  const std::vector<TargetProblem> problems = check_target_and_arena(*model, target);
  Json result{
      {"version", 1}, {"target", target}, {"runs", problems.empty()}, {"problems", problems}};
  for (size_t index = 0; index < problems.size(); ++index) {
    if (const Tensor* tensor = named_tensor(*model, problems[index]))
      result["problems"][index]["name"] = tensor->name;
  }
  result["slowOps"] = slow_ops_json(*model, ops_off_fast_path(*model, target));
  if (const auto footprint = footprint_on(*model, target.runtime)) result["footprint"] = *footprint;
  call.reply(result);
}

void prepare_firmware(Call& call) {
  const auto target = call.options().value("target", Json("micro")).get<Target>();
  const Firmware firmware = bitpress::prepare_firmware(
      *call.model(),
      {.runtime = target.runtime, .strip = call.flag("strip"), .force = call.flag("force")});
  call.reply(firmware);
  call.reply_model(firmware.model);
}

}  // namespace

EMSCRIPTEN_BINDINGS(target) {
  export_call<check>("checkTarget");
  export_call<prepare_firmware>("prepareFirmware");
}

}  // namespace bitpress::bindings
