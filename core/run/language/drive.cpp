#include "core/run/language/drive.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "core/base/budget.h"
#include "core/base/error.h"
#include "core/run/kernels/extremes.h"
#include "core/run/kernels/smooth.h"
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

int32_t draw_token(std::span<const float> logits, std::mt19937& random) {
  std::vector<float> odds(logits.size());
  const float total =
      kernels::sum_exponentials(logits, kernels::extremes(logits).max, 1, odds.data());
  double left = std::ldexp(random(), -32) * total;
  size_t token = 0;
  while (token + 1 < odds.size() && (left -= odds[token]) > 0) ++token;
  return static_cast<int32_t>(token);
}

/// A continuation that is not yet finished.
struct Writer {
  size_t prompt = 0;
  std::mt19937 random;
};

}  // namespace

std::vector<std::vector<int32_t>> generate(const LanguageModel& model,
                                           std::span<const std::vector<int32_t>> prompts,
                                           const Generation& generation, const Progress& progress) {
  const size_t most_tokens = std::min(
      use_for(prompts).most_tokens + std::min<size_t>(generation.most_new_tokens, INT32_MAX),
      generation.most_tokens);
  WindowRunner runner(model, {most_tokens, true});
  const WindowGraph& graph = runner.graph();
  // Texts that advance together read the weights once, so as many do as there is room for.
  uint64_t state_bytes = graph.vocabulary() * sizeof(float);
  for (const DecoderInput& input : graph.ports().inputs)
    state_bytes += input.role == PortRole::State ? graph.bytes_of(input.tensor) : 0;
  const auto together = static_cast<size_t>(budget::kWindowActivationBytes / 2 / state_bytes + 1);
  const auto steps = static_cast<double>(std::min(generation.most_new_tokens, graph.context()));

  std::vector<std::vector<int32_t>> texts(prompts.size());
  const size_t batches = (prompts.size() + together - 1) / together;
  for (size_t batch = 0; batch < batches; ++batch) {
    std::vector<Writer> writers;
    std::vector<Window> windows;
    for (size_t prompt = batch; prompt < prompts.size(); prompt += batches) {
      writers.push_back({prompt, std::mt19937(prompt)});
      windows.push_back(runner.start(prompts[prompt]));
    }
    for (double step = 0; !windows.empty(); ++step) {
      progress("generate", static_cast<double>(batch) * steps + step,
               static_cast<double>(batches) * steps);
      runner.advance(windows, graph.stages().size());
      const auto goes_on = [&](Writer& writer, Window& window) {
        const auto last =
            window.values.at(graph.ports().logits)->as<float>().last(graph.vocabulary());
        const int32_t next =
            generation.draws ? draw_token(last, writer.random)
                             : static_cast<int32_t>(std::ranges::max_element(last) - last.begin());
        if (std::ranges::contains(generation.stop_ids, next)) return false;
        std::vector<int32_t>& text = texts[writer.prompt];
        const size_t position = prompts[writer.prompt].size() + text.size();
        text.push_back(next);
        if (text.size() >= generation.most_new_tokens || position + 1 >= graph.context())
          return false;
        window = runner.resume({&next, 1}, position, window);
        return true;
      };
      for (size_t at = windows.size(); at-- > 0;) {
        if (goes_on(writers[at], windows[at])) continue;
        writers.erase(writers.begin() + static_cast<ptrdiff_t>(at));
        windows.erase(windows.begin() + static_cast<ptrdiff_t>(at));
      }
    }
  }
  return texts;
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
