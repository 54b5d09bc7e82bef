#include "core/base/json.h"
#include "core/base/tasks.h"
#include "core/format/lut/stored.h"
#include "core/graph/normalize/normalize.h"
#include "core/run/runtime/memory_plan.h"
#include "core/validate/task_sums.h"
#include "core/validate/token_scorer.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {
namespace {

struct Comparison {
  LanguageModel reference;
  LanguageModel candidate;
  std::optional<Validator> validator;
  std::optional<Spares<Validator>> spares;
  Sharing sharing;
  TokenSums of_windows;
};

LanguageModel opened(const Call& call, const char* name) {
  LanguageModel parts{*call.main_model(name), call.embedder(name)};
  decompress(parts.decoder);
  return parts;
}

void open_validator(Call& call) {
  Comparison& job =
      call.keep(std::make_shared<Comparison>(opened(call, "model"), opened(call, "quantized")));
  give_unique_names(job.reference.decoder);
  const ValidationOptions options{.outputs_only = call.flag("outputsOnly"),
                                  .state = call.options().get<StateOptions>()};
  job.validator.emplace(job.reference.decoder, job.candidate.decoder, options);
  job.spares.emplace([&job, options] {
    return std::make_unique<Validator>(job.reference.decoder, job.candidate.decoder, options);
  });
  job.sharing = {
      .thread_bytes = estimate_memory(job.reference.decoder, !options.outputs_only).total_bytes(),
      .is_sequential = is_stream(job.reference.decoder, options.state)};
}

void add_to_validator(Call& call) {
  Comparison& job = call.kept<Comparison>();
  const std::vector<Sample> samples = call.samples();
  if (are_windows(samples)) {
    return job.of_windows.merge(
        TokenScorer(job.reference, token_windows(samples)).score(job.candidate, [](double) {}));
  }
  const auto sums_of = [&](size_t number) {
    const auto validator = job.spares->borrow();
    validator->add(samples[number]);
    return validator->take_sums();
  };
  run_tasks(
      samples.size(), sums_of,
      [&](size_t, const std::vector<double>& sums) { job.validator->merge(sums); }, job.sharing);
}

void finish_validator(Call& call) {
  const Comparison& job = call.kept<Comparison>();
  const Validation validation =
      job.of_windows.windows > 0 ? job.of_windows.validation() : job.validator->result();
  Json json = validation;
  json["verdict"] = judge(validation, basis_of(call), call.options().get<Thresholds>());
  call.reply(json);
}

void tell_order(Call& call) {
  call.reply(is_stream(*call.main_model(), call.options().get<StateOptions>()));
}

void reply_both_outputs(Call& call) {
  const Comparison& job = call.kept<Comparison>();
  reply_outputs(call, job.reference.decoder, job.candidate.decoder, call.samples());
}

}  // namespace

EMSCRIPTEN_BINDINGS(validator) {
  export_call<open_validator>("validatorOpen");
  export_call<add_to_validator>("validatorAdd");
  export_call<finish_validator>("validatorFinish");
  export_call<reply_both_outputs>("validatorOutputs");
  export_call<tell_order>("isStream");
}

}  // namespace bitpress::bindings
