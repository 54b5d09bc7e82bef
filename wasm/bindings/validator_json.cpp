#include "core/base/json.h"
#include "core/format/lut/stored.h"
#include "core/graph/normalize/normalize.h"
#include "core/validate/token_scorer.h"
#include "core/validate/transcript_scorer.h"
#include "wasm/bindings/transcripts.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {
namespace {

struct Comparison {
  LanguageModel reference;
  LanguageModel candidate;
  std::optional<Validator> validator;
  TokenSums of_windows;
  std::vector<ComparedTranscript> transcripts;
  bool has_plain_samples = false;
};

LanguageModel opened(const Call& call, const char* name) {
  LanguageModel parts{*call.main_model(name), call.companions(name)};
  decompress(parts.decoder);
  return parts;
}

void open_validator(Call& call) {
  Comparison& job =
      call.keep(std::make_shared<Comparison>(opened(call, "model"), opened(call, "quantized")));
  give_unique_names(job.reference.decoder);
  const ValidationOptions options{.outputs_only = call.flag("outputsOnly"),
                                  .state = call.options().get<StateOptions>(),
                                  .kinds = call.options().get<Thresholds>().kinds};
  job.validator.emplace(job.reference.decoder, job.candidate.decoder, options);
}

void add_to_validator(Call& call) {
  Comparison& job = call.kept<Comparison>();
  std::vector<Sample> samples = call.samples();
  samples.append_range(judging_samples(call));
  if (are_windows(samples)) {
    return job.of_windows.merge(
        TokenScorer(job.reference, token_windows(samples)).score(job.candidate, [](double) {}));
  }
  samples = with_transcripts(call, std::move(samples));
  if (std::ranges::contains(samples, SampleRole::Decoded, &Sample::role)) {
    const TranscriptScorer scorer(job.reference.decoder, samples, false);
    const auto take = [&](const ComparedTranscript& one) { job.transcripts.push_back(one); };
    scorer.compare(job.candidate.decoder, {.end = scorer.count(), .take = take});
    std::erase_if(samples, [](const Sample& sample) { return sample.transcript != nullptr; });
  }
  job.has_plain_samples |= !samples.empty();
  job.validator->add(samples);
}

void finish_validator(Call& call) {
  const Comparison& job = call.kept<Comparison>();
  Validation validation;
  if (job.of_windows.windows > 0) {
    validation = job.of_windows.validation();
  } else if (job.has_plain_samples || job.transcripts.empty()) {
    validation = job.validator->result();
  }
  add_transcripts(validation, job.reference.decoder, job.transcripts);
  Json json = validation;
  json["verdict"] = judge(validation, grounds_of(call), call.options().get<Thresholds>());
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
