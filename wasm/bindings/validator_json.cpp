#include "core/base/json.h"
#include "core/format/lut/stored.h"
#include "core/graph/normalize/normalize.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {
namespace {

struct Comparison {
  Model reference;
  Model candidate;
  std::optional<Validator> validator;
};

void open_validator(Call& call) {
  Comparison& job = call.keep(std::make_shared<Comparison>());
  job.reference = *call.model();
  decompress(job.reference);
  give_unique_names(job.reference);
  job.candidate = *call.model("quantized");
  decompress(job.candidate);
  job.validator.emplace(job.reference, job.candidate,
                        ValidationOptions{.outputs_only = call.flag("outputsOnly"),
                                          .state = call.options().get<StateOptions>()});
}

void add_to_validator(Call& call) {
  Validator& validator = *call.kept<Comparison>().validator;
  const std::vector<double> merged_so_far = validator.take_sums();
  for (const Sample& sample : call.samples()) validator.add(sample);
  call.reply_bytes(bytes_of(validator.take_sums()));
  validator.merge(merged_so_far);
}

void merge_sums(Call& call) {
  Validator& validator = *call.kept<Comparison>().validator;
  for (const Array& array : call.arrays()) validator.merge(array.data.to_vector<double>());
}

void finish_validator(Call& call) {
  const Validation validation = call.kept<Comparison>().validator->result();
  Json json = validation;
  json["verdict"] = judge(validation, basis_of(call), call.options().get<Thresholds>());
  call.reply(json);
}

void tell_order(Call& call) {
  call.reply(is_stream(*call.model(), call.options().get<StateOptions>()));
}

void reply_both_outputs(Call& call) {
  const Comparison& job = call.kept<Comparison>();
  reply_outputs(call, job.reference, job.candidate, call.samples());
}

}  // namespace

EMSCRIPTEN_BINDINGS(validator) {
  export_call<open_validator>("validatorOpen");
  export_call<add_to_validator>("validatorAdd");
  export_call<merge_sums>("validatorMerge");
  export_call<finish_validator>("validatorFinish");
  export_call<reply_both_outputs>("validatorOutputs");
  export_call<tell_order>("isStream");
}

}  // namespace bitpress::bindings
