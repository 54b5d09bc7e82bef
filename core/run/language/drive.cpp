#include "core/run/language/drive.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/run/language/short_context.h"

namespace bitpress {
namespace {

/// Each reads all the weights for one token. The first is among them: its activations are largest.
constexpr size_t kDecodedTokens = 8;

/// Fills a state or embeddings from the decode signature's input of the same name, if that fits.
bool copy_decoded(const WindowGraph& graph, const DecoderInput& input, const Tensor& tensor,
                  TokenRun run, const WindowValues& finished, const WindowValues& carried,
                  MutableByteView into) {
  const auto twin = std::ranges::find(graph.ports().inputs, input.name, &DecoderInput::name);
  if (twin == graph.ports().inputs.end() || twin->updated == kNoTensor) return false;
  // A cache may hold later tokens already, since the mask hides them.
  const WindowValues& source = graph.is_carried(*twin) ? carried : finished;
  const TensorIndex kept = graph.kept_for(*twin);
  if (!source.contains(kept)) {
    std::ranges::fill(into, 0);
    return input.role == PortRole::State;
  }
  const ByteView all = source.at(kept)->as<uint8_t>();
  const size_t row = graph.bytes_of(kept);
  if (input.role == PortRole::State) return copy_cache(graph[kept], all.first(row), tensor, into);
  if (!graph.is_per_token(kept) || uint64_t{row} * run.ids.size() != into.size()) return false;
  std::ranges::copy(all.subspan(run.first * row, into.size()), into.begin());
  return true;
}

}  // namespace

std::vector<int32_t> generate(const LanguageModel& model, std::span<const int32_t> prompt,
                              size_t count, std::span<const int32_t> stop_ids,
                              const Progress& progress) {
  const size_t most_tokens = prompt.size() + std::min<size_t>(count, INT32_MAX);
  WindowRunner runner(model, {most_tokens, true});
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

SignatureSamples::SignatureSamples(const LanguageModel& model, size_t most_tokens)
    : decoder_(model.decoder),
      sliding_window_(model.companions.sliding_window),
      runner_(model, {most_tokens, true}) {}

WindowValues SignatureSamples::decode_all(std::span<const int32_t> ids) {
  Window window = runner_.start(ids);
  runner_.advance({&window, 1}, runner_.graph().end_of_states());
  return std::move(window.values);
}

Sample SignatureSamples::with_final_state(const DecoderSignature& signature,
                                          const Subgraph& subgraph,
                                          std::span<const int32_t> prompt) {
  const WindowValues finished = decode_all(prompt);
  return sample_for(signature, subgraph, {prompt}, finished, finished);
}

std::map<size_t, WindowValues> SignatureSamples::carried_states(std::span<const int32_t> ids,
                                                                const std::set<size_t>& starts) {
  const WindowGraph& graph = runner_.graph();
  std::vector<DecoderInput> carried = graph.ports().inputs;
  std::erase_if(carried, [&](const DecoderInput& input) { return !graph.is_carried(input); });
  std::map<size_t, WindowValues> states;
  Window window;
  size_t position = 0;
  for (const size_t start : starts) {
    if (carried.empty() || start == 0) continue;
    window = runner_.resume(ids.subspan(position, start - position), position, window);
    runner_.advance({&window, 1}, graph.end_of_states());
    position = start;
    for (const DecoderInput& input : carried) {
      if (window.values.contains(input.tensor))
        states[start][input.tensor] = window.values[input.tensor];
    }
  }
  return states;
}

Sample SignatureSamples::sample_for(const DecoderSignature& signature, const Subgraph& subgraph,
                                    TokenRun run, const WindowValues& finished,
                                    const WindowValues& carried) const {
  const WindowGraph& graph = runner_.graph();
  Sample sample{.subgraph = signature.subgraph};
  for (const DecoderInput& input : signature.inputs) {
    const Tensor& tensor = subgraph.tensors[input.tensor];
    Memory values(storage_bytes(tensor.type, element_count(tensor.shape)));
    if (input.role != PortRole::State && !is_embedded(input.role)) {
      fill_port(tensor, input, run, sliding_window_, values.as<uint8_t>());
    } else if (!copy_decoded(graph, input, tensor, run, finished, carried, values.as<uint8_t>())) {
      refuse_layout(concat("decoding gives no value for the input ", in_quotes(input.name)));
    }
    sample.inputs.emplace_back(tensor.type, tensor.shape).data = Data(std::move(values));
  }
  return sample;
}

std::vector<Sample> SignatureSamples::of(const Sample& window) {
  const std::vector<int32_t> ids = token_ids(window);
  const WindowValues finished = decode_all(ids);
  std::vector<DecoderSignature> signatures = prefill_signatures(decoder_);
  signatures.push_back(decode_signature(decoder_));
  std::vector<std::pair<const DecoderSignature*, size_t>> runs;
  std::set<size_t> starts;
  for (const DecoderSignature& signature : signatures) {
    const size_t step = &signature == &signatures.back()
                            ? (ids.size() + kDecodedTokens - 1) / kDecodedTokens
                            : signature.tokens;
    for (size_t first = 0; first + signature.tokens <= ids.size(); first += step) {
      runs.emplace_back(&signature, first);
      starts.insert(first);
    }
  }
  std::map<size_t, WindowValues> carried = carried_states(ids, starts);
  std::vector<Sample> samples;
  for (const auto& [signature, first] : runs) {
    samples.push_back(sample_for(*signature, decoder_.subgraphs[signature->subgraph],
                                 {std::span(ids).subspan(first, signature->tokens), first},
                                 finished, carried[first]));
    samples.back().origin = window.origin;
  }
  return samples;
}

}  // namespace bitpress
