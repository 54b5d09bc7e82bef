// wasm/src/data/checkpoint is the other side.

#include "core/base/json.h"
#include "core/run/language/log_mel.h"
#include "core/run/language/transcripts.h"
#include "wasm/bindings/transcripts.h"

namespace bitpress::bindings {
namespace {

void set_decoding_rules(Call& call) {
  const Json& options = call.options();
  call.keep(std::make_shared<Transcripts>(
      *call.main_model(),
      DecodingRules{options.at("prompt"), options.at("stops"), options.at("suppressed"),
                    options.at("suppressedFirst"), options.at("pieces")}));
}

void reply_log_mel(Call& call) {
  const Json& options = call.options();
  const MelSettings settings{options.at("sampleRate"), options.at("window"), options.at("hop"),
                             options.at("bands")};
  const auto sound = call.arrays().at(0).data.load();
  const std::vector<float> features = log_mel(sound->as<float>(), settings);
  call.reply_array(TensorType::Float32, {static_cast<int32_t>(features.size())},
                   bytes_of(features));
}

}  // namespace

std::vector<Sample> with_transcripts(const Call& call, std::vector<Sample> samples,
                                     const Progress& progress) {
  if (!call.keeps<Transcripts>()) return samples;
  return call.kept<Transcripts>().expand(std::move(samples), progress);
}

EMSCRIPTEN_BINDINGS(transcripts) {
  export_call<set_decoding_rules>("setDecodingRules");
  export_call<reply_log_mel>("logMel");
}

}  // namespace bitpress::bindings
