#include "core/run/language/transcripts.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/decode.h"

namespace bitpress {
namespace {

constexpr uint64_t kRememberedStateBytes = uint64_t{256} << 20;

/// FNV-1a. The standard library's hash has only 32 bits in WebAssembly.
uint64_t hash_of_inputs(const Sample& sample) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const Array& array : sample.inputs) {
    const auto bytes = array.data.load();
    for (const uint8_t byte : bytes->as<uint8_t>()) hash = (hash ^ byte) * 0x100000001B3;
  }
  return hash;
}

void check_rules(const DecodingRules& rules, const EncoderDecoder& ports) {
  const auto check = [&](const std::vector<int32_t>& ids) {
    for (const int32_t id : ids) {
      if (id >= 0 && static_cast<size_t>(id) < ports.vocabulary) continue;
      fail(ErrorKind::BadData, "The checkpoint is not this model's: it names the token ", id,
           ", but the model's vocabulary has ", ports.vocabulary);
    }
  };
  std::ranges::for_each(rules.prompt, check);
  for (const auto* ids : {&rules.stops, &rules.suppressed, &rules.suppressed_first}) check(*ids);
  if (rules.prompt.empty() || rules.prompt.size() >= ports.length || rules.stops.empty() ||
      std::ranges::any_of(rules.prompt, &std::vector<int32_t>::empty)) {
    fail(ErrorKind::BadData, "The checkpoint's prompt has ", rules.prompt.size(),
         " tokens, and the model's decoder takes 1 to ", ports.length - 1);
  }
}

/// The places of a mask up to its last one that is set. A mask that is added to the scores is set
/// only in the padding, if anywhere, and so keeps all its places.
size_t unmasked_length(const Array& mask) {
  const auto bytes = mask.data.load();
  const auto all = bytes->as<uint8_t>();
  const auto last = std::find_if(all.rbegin(), all.rend(), [](uint8_t byte) { return byte != 0; });
  const size_t each = storage_bytes(mask.type, 1);
  const size_t used = last == all.rend() ? all.size() : all.rend() - last;
  return (used + each - 1) / each;
}

}  // namespace

Transcripts::Transcripts(Model original, DecodingRules rules)
    : shared_(std::move(original)),
      rules_(std::make_shared<const DecodingRules>(std::move(rules))) {
  check_rules(*rules_, shared_.ports);
}

void Transcripts::append_pair(Sample sample, const std::shared_ptr<const Transcript>& transcript,
                              std::vector<Sample>& all) const {
  const EncoderDecoder& ports = shared_.ports;
  std::vector<int32_t> row = transcript->tokens;
  row.push_back(rules_->stops.front());
  Sample decoded{
      .subgraph = ports.decoder,
      .inputs = decoder_inputs(shared_.model, ports, sample.inputs, transcript->states, row),
      .origin = sample.origin,
      .index = sample.index,
      .role = SampleRole::Decoded,
      .transcript = transcript,
      .padded = {
          {ports.position_of(DecoderFeed::Tokens), ports.length, transcript->tokens.size()}}};
  if (ports.encoder_mask) {
    const Array& mask = sample.inputs[*ports.encoder_mask];
    const auto rows = static_cast<size_t>(element_count(mask.shape));
    const size_t real = unmasked_length(mask);
    for (size_t input = 0; input < sample.inputs.size(); ++input)
      sample.padded.push_back({input, rows, real});
    decoded.padded.push_back({ports.position_of(DecoderFeed::States), rows, real});
  }
  // A transcript counts by its words, so even a very loud recording cannot drown the others.
  sample.role = SampleRole::Ordinary;
  sample.transcript = transcript;
  all.push_back(std::move(sample));
  all.push_back(std::move(decoded));
}

std::vector<Sample> Transcripts::expand(std::vector<Sample> samples, const Progress& progress) {
  const EncoderDecoder& ports = shared_.ports;
  if (std::ranges::contains(samples, ports.decoder, &Sample::subgraph)) return samples;
  std::vector<uint64_t> hashes;
  std::vector<std::shared_ptr<const Transcript>> known;
  for (const Sample& sample : samples) {
    const auto found = by_hash_.find(hashes.emplace_back(hash_of_inputs(sample)));
    known.push_back(found == by_hash_.end() ? nullptr : found->second);
  }
  Spares<Transcriber> transcribers = spare_transcribers(shared_, *rules_);
  const auto transcribe = [&](size_t number) -> std::shared_ptr<const Transcript> {
    const Sample& sample = samples[number];
    if (sample.subgraph != ports.encoder) return nullptr;
    if (known[number]) return known[number];
    const auto transcriber = transcribers.borrow();
    Array states = transcriber->encode(sample);
    transcriber->start(sample, states);
    return std::make_shared<const Transcript>(
        rules_, std::move(states), transcriber->complete(transcriber->prompt(), {}, ports.length));
  };
  std::vector<Sample> all;
  const auto add = [&](size_t number, const std::shared_ptr<const Transcript>& transcript) {
    if (!transcript) return all.push_back(samples[number]);
    append_pair(samples[number], transcript, all);
    if (known[number]) return;
    progress("calibrate", static_cast<double>(number + 1), static_cast<double>(samples.size()));
    held_bytes_ += transcript->states.data.size();
    if (held_bytes_ <= kRememberedStateBytes) by_hash_[hashes[number]] = transcript;
  };
  run_tasks(samples.size(), transcribe, add, shared_.sharing());
  return all;
}

}  // namespace bitpress
