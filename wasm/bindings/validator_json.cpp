#include "core/base/json.h"
#include "core/lut/stored.h"
#include "core/normalize/normalize.h"
#include "core/validate/validate.h"
#include "wasm/bindings/call.h"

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
                                          .links = links_in(call.options())});
}

void add(Call& call) {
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

void finish(Call& call) { call.reply(call.kept<Comparison>().validator->result()); }

}  // namespace

EMSCRIPTEN_BINDINGS(validator) {
  export_call<open_validator>("validatorOpen");
  export_call<add>("validatorAdd");
  export_call<merge_sums>("validatorMerge");
  export_call<finish>("validatorFinish");
}

}  // namespace bitpress::bindings
