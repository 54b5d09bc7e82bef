#include "core/run/language/drive.h"

#include <algorithm>

#include "core/base/error.h"

namespace bitpress {
namespace {

/// Each reads all the weights for one token. The first is among them: its activations are largest.
constexpr size_t kDecodedTokens = 8;

}  // namespace

std::vector<int32_t> generate(const LanguageModel& model, std::span<const int32_t> prompt,
                              size_t count, std::span<const int32_t> stop_ids,
                              const Progress& progress) {
  WindowRunner runner(model, true);
  const WindowGraph& graph = runner.graph();
  std::vector<int32_t> ids;
  Window window = runner.start(prompt);
  while (ids.size() < count) {
    progress("generate", static_cast<double>(ids.size()), static_cast<double>(count));
    runner.advance({&window, 1}, graph.stages().size());
    const auto last = window.values.at(graph.ports().logits)->as<float>().last(graph.vocabulary());
    const auto next = static_cast<int32_t>(std::ranges::max_element(last) - last.begin());
    if (std::ranges::contains(stop_ids, next)) break;
    const size_t position = prompt.size() + ids.size();
    ids.push_back(next);
    if (position == graph.context()) break;
    window = runner.resume({&next, 1}, position, window);
  }
  return ids;
}

SignatureSamples::SignatureSamples(const LanguageModel& model)
    : decoder_(model.decoder), runner_(model, true) {}

Sample SignatureSamples::sample_for(const DecoderSignature& signature, std::span<const int32_t> ids,
                                    size_t first, const WindowValues& state) const {
  const auto& decode_inputs = runner_.graph().ports().inputs;
  Sample sample{.subgraph = signature.subgraph};
  for (const DecoderInput& input : signature.inputs) {
    const Tensor& tensor = decoder_[TensorRef{signature.subgraph, input.tensor}];
    Array& array = sample.inputs.emplace_back(tensor.type, tensor.shape);
    if (input.role != PortRole::Cache && input.role != PortRole::Embeddings) {
      array.data = Data(input_rows(tensor, input.role, ids, first));
      continue;
    }
    const auto twin = std::ranges::find(decode_inputs, input.name, &DecoderInput::name);
    if (twin == decode_inputs.end() || !state.contains(twin->updated))
      refuse_layout(concat("decoding gives no value for the input ", in_quotes(input.name)));
    const ByteView all = state.at(twin->updated)->as<uint8_t>();
    const size_t row = runner_.graph().bytes_of(twin->updated);
    array.data = Data::copy_of(
        input.role == PortRole::Cache ? all : all.subspan(first * row, ids.size() * row));
  }
  return sample;
}

std::vector<Sample> SignatureSamples::of(const Sample& window) {
  const std::vector<int32_t> ids = token_ids(window);
  Window state = runner_.start(ids);
  runner_.advance({&state, 1}, runner_.graph().head());
  std::vector<Sample> samples;
  const auto add = [&](const DecoderSignature& signature, size_t step) {
    for (size_t first = 0; first + signature.tokens <= ids.size(); first += step) {
      samples.push_back(sample_for(signature, std::span(ids).subspan(first, signature.tokens),
                                   first, state.values));
      samples.back().origin = window.origin;
    }
  };
  for (const DecoderSignature& prefill : prefill_signatures(decoder_)) add(prefill, prefill.tokens);
  add(decode_signature(decoder_), (ids.size() + kDecodedTokens - 1) / kDecodedTokens);
  return samples;
}

}  // namespace bitpress
