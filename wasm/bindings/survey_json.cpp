// wasm/src/jobs/survey.ts is the other side.

#include "core/base/json.h"
#include "core/format/lut/stored.h"
#include "core/validate/wild_samples.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

void open_survey(Call& call) { call.keep(std::make_shared<SampleSurvey>()); }

/// Replies with the samples' indices, which show the invalid ones that were skipped.
void add_to_survey(Call& call) {
  Json indices = Json::array();
  for (const Sample& sample : call.samples()) {
    call.kept<SampleSurvey>().add(sample, call.flag("judges"));
    indices.push_back(sample.index);
  }
  call.reply(indices);
}

void finish_survey(Call& call) {
  const Survey survey = call.kept<SampleSurvey>().finish();
  Json json = {
      {"copies", survey.copies}, {"wild", Json::array()}, {"oneScene", survey.is_one_scene}};
  for (const WildSample& wild : survey.wild) {
    json["wild"].push_back({{"place", wild.place},
                            {"input", wild.input},
                            {"peak", wild.peak},
                            {"usualPeak", wild.usual_peak}});
  }
  call.reply(json);
}

void try_clipping(Call& call) {
  Model model = *call.main_model();
  decompress(model);
  const Json& options = call.options();
  const WildSample wild{0, options.at("input"), options.at("peak"), options.at("usualPeak")};
  const Sample sample = call.samples("wild").at(0);
  const bool survives =
      survives_clipping(model, sample, wild, call.samples(), options.get<StateOptions>(),
                        options.get<Thresholds>().kinds);
  const std::string& input =
      model[TensorRef{sample.subgraph, model.subgraphs[sample.subgraph].inputs.at(wild.input)}]
          .name;
  const std::string reach = concat("it reaches ", wild.peak, " in the input ", in_quotes(input),
                                   ", where the others do not pass ", wild.usual_peak);
  const std::string message = survives ? concat("Left out ", sample.origin, ": ", reach,
                                                ". Its answer stays the same within their range.")
                                       : concat("Kept ", sample.origin, ", though ", reach,
                                                ". Its answer depends on that, so it sets the "
                                                "ranges. Remove it if it is a glitch.");
  call.reply({{"survives", survives}, {"warning", Warning{"outlier-sample", message}}});
}

}  // namespace

EMSCRIPTEN_BINDINGS(survey) {
  export_call<open_survey>("surveyOpen");
  export_call<add_to_survey>("surveyAdd");
  export_call<finish_survey>("surveyFinish");
  export_call<try_clipping>("tryClipping");
}

}  // namespace bitpress::bindings
