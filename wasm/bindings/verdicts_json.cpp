#include <array>

#include "core/base/json.h"
#include "core/validate/runner.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {

Basis basis_of(const Call& call) { return basis_named(call.text("basis").value_or("")); }

void reply_judged(Call& call, const Json& report, const std::optional<std::string>& refusal) {
  Json json = {{"report", report}};
  if (refusal) json["refusal"] = *refusal;
  call.reply(json);
}

void reply_outputs(Call& call, const Model& reference, const Model& candidate,
                   std::span<const Sample> samples) {
  const auto state = call.options().get<StateOptions>();
  const RunOptions options{state.links, state.keep_state.value_or(false)};
  const std::vector<WatchedOutput> watched = watched_outputs(reference, state.links);
  Runner original(reference, reference, options);
  Runner result(reference, candidate, options);
  for (const Sample& sample : samples) {
    const Outputs expected = original.run(sample);
    const Outputs found = result.run(sample);
    std::vector<const OutputValues*> outputs;
    for (size_t number = 0; number < watched.size(); ++number) {
      if (!watched[number].is_port || !expected[number] || !found[number]) continue;
      outputs.insert(outputs.end(), {&*expected[number], &*found[number]});
    }
    const std::array heading{sample.index, sample.label.value_or(-1),
                             static_cast<int32_t>(outputs.size() / 2)};
    call.reply_array(TensorType::Int32, {3}, bytes_of(heading));
    for (const OutputValues* output : outputs) {
      call.reply_array(TensorType::Float32, output->shape, bytes_of(output->real));
    }
  }
}

}  // namespace bitpress::bindings
