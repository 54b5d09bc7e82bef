#include <array>

#include "core/base/json.h"
#include "core/graph/normalize/normalize.h"
#include "core/pipeline/options.h"
#include "core/validate/runtime_verdict.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {
namespace {

void combine_parts(Call& call) {
  std::vector<PartVerdict> parts;
  for (const Json& part : call.options().at("parts"))
    parts.push_back({part.at("name"), part.at("verdict")});
  const auto [whole, deciding] = combine(parts);
  call.reply({{"deciding", deciding}, {"headline", whole.headline}, {"summary", whole.summary}});
}

void refuse_runtime_fault(Call& call) {
  std::vector<Warning> warnings;
  Verdict verdict = runtime_fault(call.text("fault").value_or(""));
  const auto refusal =
      refuse_or_warn(verdict, runtime_fault_advice(call.flag("isAuto")),
                     {call.flag("allowDegraded"), false, "runtime-fault"}, warnings);
  const Json whole = verdict;
  Json json = {{"warnings", warnings}};
  for (const char* key : {"status", "headline", "summary"}) json["sentences"][key] = whole.at(key);
  if (refusal) json["refusal"] = *refusal;
  call.reply(json);
}

Json snrs_json(const Validation& validation) {
  Json list = Json::array();
  for (const OutputComparison& output : validation.outputs) {
    list.push_back({{"subgraph", output.tensor.subgraph},
                    {"tensor", output.tensor.tensor},
                    {"snrDb", output.metrics.snr_db}});
  }
  return list;
}

/// The arrays are the original's outputs for all samples, and then the result's. The option
/// `tensors` lists each sample's.
void judge_outputs_of_runtime(Call& call) {
  Model original = *call.model();
  give_unique_names(original);
  const std::vector<Sample> samples = call.samples();
  const std::vector<Array> arrays = call.arrays();
  std::array<std::vector<PortValues>, 2> outputs;
  size_t next = 0;
  for (std::vector<PortValues>& of_model : outputs) {
    for (size_t number = 0; number < samples.size(); ++number) {
      PortValues& ports = of_model.emplace_back();
      for (const Json& tensor : call.options().at("tensors").at(number)) {
        ports[tensor.get<TensorIndex>()] = arrays.at(next++).data.to_vector<float>();
      }
    }
  }
  const RuntimeVerdict outcome = judge_runtime(
      {original, *call.model("quantized"), samples, grounds_of(call).basis,
       call.options().get<StateOptions>(), call.options().get<QuantizeOptions>().thresholds,
       outputs[0], outputs[1], call.number("knownSnrDb")});
  Json json = {{"fault", outcome.is_fault},
               {"suspect", outcome.is_suspect},
               {"fails", outcome.verdict.fails()},
               {"finding", outcome.verdict.finding},
               {"snrDb", outcome.on_runtime.worst_snr_db},
               {"sorted", std::ranges::any_of(
                              outcome.on_runtime.figures,
                              [](const OutputFigures& one) { return is_sorted(one.facts.role); })},
               {"outputs", snrs_json(outcome.on_runtime)}};
  if (outcome.in_interpreter) json["interpreterOutputs"] = snrs_json(*outcome.in_interpreter);
  call.reply(json);
}

}  // namespace

Grounds grounds_of(const Call& call) {
  return {basis_named(call.text("basis").value_or("")), call.options().get<SampleFlaws>()};
}

std::vector<Sample> judging_samples(const Call& call) {
  std::vector<Sample> samples = call.samples("validation");
  for (Sample& sample : call.samples("wild")) {
    sample.role = SampleRole::Wild;
    samples.push_back(std::move(sample));
  }
  return samples;
}

void reply_judged(Call& call, const Json& report, const std::optional<std::string>& refusal,
                  ErrorKind kind) {
  Json json = {{"report", report}, {"refusalKind", name_of(kind)}};
  if (refusal) json["refusal"] = *refusal;
  call.reply(json);
}

void reply_outputs(Call& call, const Model& reference, const Model& candidate,
                   std::span<const Sample> samples) {
  const auto state = call.options().get<StateOptions>();
  const RunOptions options{state.links, state.keep_state.value_or(false)};
  const std::vector<WatchedOutput> watched = watched_outputs(reference, state.links, {});
  Runner original(reference, reference, options);
  Runner result(reference, candidate, options);
  for (const Sample& sample : samples) {
    const Outputs expected = original.run(sample);
    const Outputs found = result.run(sample);
    std::vector<const OutputValues*> outputs;
    for (size_t number = 0; number < watched.size(); ++number) {
      if (watched[number].use != WatchedUse::Port || !expected[number] || !found[number]) continue;
      outputs.insert(outputs.end(), {&*expected[number], &*found[number]});
    }
    const std::array heading{sample.index, sample.label.value_or(-1),
                             static_cast<int32_t>(sample.inputs.size()),
                             static_cast<int32_t>(outputs.size() / 2)};
    call.reply_array(TensorType::Int32, {4}, bytes_of(heading));
    const auto signature =
        std::ranges::find(reference.signatures, sample.subgraph, &Signature::subgraph);
    const std::string key = signature == reference.signatures.end() ? "" : signature->key;
    call.reply_bytes(bytes_of(key));
    for (const Array& input : sample.inputs) call.reply_array(input);
    for (const OutputValues* output : outputs) {
      call.reply_array(TensorType::Float32, output->shape, bytes_of(output->real));
    }
  }
}

EMSCRIPTEN_BINDINGS(verdicts) {
  export_call<combine_parts>("combineVerdicts");
  export_call<refuse_runtime_fault>("refuseRuntimeFault");
  export_call<judge_outputs_of_runtime>("judgeRuntime");
}

}  // namespace bitpress::bindings
