#include "core/run/language/transcriber.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

/// A kernel packs its weights again for each new shape, so the body's rows grow in steps and the
/// head always takes the same number.
constexpr size_t kLengthStep = 8;
constexpr size_t kHeadRows = 8;

/// After a wrong token, this many of a guess are tried, since a second miss is likely.
constexpr size_t kGuessedAfterMiss = 16;
/// A token that was left out or added shifts the guess by at most this many.
constexpr size_t kMostGuessShift = 4;

EncoderDecoder required_ports(const Model& model) {
  if (auto ports = find_encoder_decoder(model)) return std::move(*ports);
  fail(ErrorKind::BadArgument, "One of the models has no encoder and decoder that fit together.");
}

Shape shortened(Shape shape, AxisSet axes, size_t length) {
  for (size_t axis = 0; axis < std::min(shape.size(), axes.size()); ++axis) {
    if (axes[axis]) shape[axis] = std::min(shape[axis], static_cast<int32_t>(length));
  }
  return shape;
}

/// Copies the leading corner of a tensor into one that is nowhere larger.
void copy_corner(ByteView from, std::span<const int32_t> from_shape, MutableByteView to,
                 std::span<const int32_t> to_shape) {
  if (to.empty()) return;
  if (to_shape.empty() || std::ranges::equal(from_shape.subspan(1), to_shape.subspan(1))) {
    std::ranges::copy(from.first(to.size()), to.begin());
    return;
  }
  const size_t from_step = from.size() / from_shape[0];
  const size_t to_step = to.size() / to_shape[0];
  for (int32_t row = 0; row < to_shape[0]; ++row) {
    copy_corner(from.subspan(row * from_step, from_step), from_shape.subspan(1),
                to.subspan(row * to_step, to_step), to_shape.subspan(1));
  }
}

void decode_reals(Interpreter& interpreter, TensorRef ref, size_t first, std::span<float> reals) {
  const Value& value = interpreter.value(ref);
  if (first + reals.size() > value.elements)
    fail(ErrorKind::Malformed, "The decoder gives fewer scores than its shapes declare");
  Dequantizer(interpreter.model(), ref, value.shape).decode(value.view(), first, reals);
}

/// What is left of a guess once `token` has taken the place of its first.
std::span<const int32_t> realigned(std::span<const int32_t> guess, int32_t token) {
  const auto near = guess.first(std::min(guess.size(), kMostGuessShift));
  const auto found = std::ranges::find(near, token);
  return guess.subspan(found != near.end() ? found - near.begin() + 1 : guess.empty() ? 0 : 1);
}

}  // namespace

Transcriber::Shared::Shared(Model whole)
    : model(std::move(whole)), ports(required_ports(model)), stages(split_decoder(model, ports)) {}

Sharing Transcriber::Shared::sharing() const {
  const Shape& states = model[TensorRef{ports.encoder, ports.states}].shape;
  return {.thread_bytes = further_run_bytes(model),
          .result_bytes = storage_bytes(TensorType::Float32, element_count(states))};
}

Transcriber::Transcriber(const Shared& shared, const DecodingRules& rules)
    : shared_(shared),
      rules_(rules),
      encoder_(shared.model, {.drops_weights = is_too_large_to_hold(shared.model),
                              .constants = shared.of_encoder}),
      decoder_(shared.stages.model, {.drops_weights = is_too_large_to_hold(shared.model),
                                     .constants = shared.of_decoder}) {}

Array Transcriber::encode(const Sample& sample) {
  const TensorRef states{shared_.ports.encoder, shared_.ports.states};
  feed(encoder_, sample);
  encoder_.invoke(states.subgraph);
  const Value& value = encoder_.value(states);
  Memory reals(uint64_t{value.elements} * sizeof(float));
  decode_reals(encoder_, states, 0, reals.as<float>());
  return {TensorType::Float32, value.shape, Data(std::move(reals))};
}

void Transcriber::start(const Sample& sample, const Array& states) {
  feed(decoder_, {.subgraph = DecoderStages::kPrelude,
                  .inputs = decoder_inputs(shared_.model, shared_.ports, sample.inputs, states,
                                           rules_.prompt.front()),
                  .origin = sample.origin});
  decoder_.invoke(DecoderStages::kPrelude);
  length_ = 0;
}

void Transcriber::set_length(size_t length) {
  const bool is_new_input = length_ == 0;
  if (std::exchange(length_, length) == length) return;
  for (const DecoderStages::Input& input : shared_.stages.inputs) {
    const TensorRef ref{DecoderStages::kBody, input.tensor};
    const TensorRef source{DecoderStages::kPrelude, input.source};
    if (input.is_shape) {
      const Shape shape = shortened(decoder_.model()[source].shape, input.axes, length);
      decoder_.assign(ref, {static_cast<int32_t>(shape.size())}, bytes_of(shape));
    } else if (is_new_input || input.axes.any()) {
      const Value& whole = decoder_.value(source);
      Value& part = decoder_.resize(ref, shortened(whole.shape, input.axes, length));
      copy_corner(whole.view(), whole.shape, {part.bytes, part.size_bytes}, part.shape);
    }
  }
}

std::vector<float> Transcriber::logits(std::span<const int32_t> tokens, size_t first) {
  const DecoderStages& stages = shared_.stages;
  const EncoderDecoder& ports = shared_.ports;
  const size_t stepped = (tokens.size() + kLengthStep - 1) / kLengthStep * kLengthStep;
  set_length(stages.takes_short_rows ? std::min(stepped, ports.length) : ports.length);
  Array row = token_row(shared_.model, ports, tokens);
  row.shape.back() = static_cast<int32_t>(length_);
  Value& ids = decoder_.resize({DecoderStages::kBody, stages.tokens}, row.shape);
  row.data.read(0, {ids.bytes, ids.size_bytes});
  decoder_.invoke(DecoderStages::kBody);

  const size_t width = ports.vocabulary;
  std::vector<float> found((tokens.size() - first) * width);
  const TensorRef of_body{DecoderStages::kBody, stages.rows};
  if (!stages.has_head) {
    decode_reals(decoder_, of_body, first * width, found);
    return found;
  }
  const Value& rows = decoder_.value(of_body);
  const Shape block{kHeadRows, static_cast<int32_t>(rows.elements / length_)};
  for (size_t start = first; start < tokens.size(); start += kHeadRows) {
    const size_t count = std::min(kHeadRows, tokens.size() - start);
    Value& input = decoder_.resize({DecoderStages::kHead, stages.rows}, block);
    const size_t row_bytes = input.size_bytes / kHeadRows;
    std::fill_n(input.bytes, input.size_bytes, 0);
    std::copy_n(rows.bytes + start * row_bytes, count * row_bytes, input.bytes);
    decoder_.invoke(DecoderStages::kHead);
    decode_reals(decoder_, {DecoderStages::kHead, ports.logits}, 0,
                 std::span(found).subspan((start - first) * width, count * width));
  }
  return found;
}

std::vector<int32_t> Transcriber::prompt() {
  std::vector<int32_t> tokens;
  for (const std::vector<int32_t>& choices : rules_.prompt) {
    if (choices.size() == 1 || tokens.empty()) {
      tokens.push_back(choices.front());
      continue;
    }
    const std::vector<float> found = logits(tokens, tokens.size() - 1);
    tokens.push_back(std::ranges::max(choices, {}, [&](int32_t id) { return found[id]; }));
  }
  return tokens;
}

std::vector<float> Transcriber::scores(std::span<const int32_t> tokens, size_t first,
                                       size_t prompt_size) {
  std::vector<float> found = logits(tokens, first);
  for (size_t place = first; place < tokens.size(); ++place) {
    float* const row = &found[(place - first) * shared_.ports.vocabulary];
    for (const int32_t id : rules_.suppressed) row[id] = -INFINITY;
    if (place + 1 != prompt_size) continue;
    for (const int32_t id : rules_.suppressed_first) row[id] = -INFINITY;
  }
  return found;
}

std::vector<int32_t> Transcriber::complete(std::vector<int32_t> prompt,
                                           std::span<const int32_t> guess, size_t most) {
  const size_t prompt_size = prompt.size();
  const size_t width = shared_.ports.vocabulary;
  most = std::min(most, shared_.ports.length);
  std::vector<int32_t> tokens = std::move(prompt);
  for (size_t ahead = guess.size(); tokens.size() < most; ahead = kGuessedAfterMiss) {
    const size_t tried = std::min({ahead, guess.size(), most - tokens.size() - 1});
    std::vector<int32_t> row = tokens;
    row.append_range(guess.first(tried));
    const std::vector<float> found = scores(row, tokens.size() - 1, prompt_size);
    for (size_t place = 0; place <= tried; ++place) {
      const auto own = std::span(found).subspan(place * width, width);
      const auto best = static_cast<int32_t>(std::ranges::max_element(own) - own.begin());
      if (std::ranges::contains(rules_.stops, best)) return tokens;
      tokens.push_back(best);
      const bool is_as_guessed = !guess.empty() && guess.front() == best;
      guess = realigned(guess, best);
      if (!is_as_guessed) break;
    }
  }
  return tokens;
}

Spares<Transcriber> spare_transcribers(const Transcriber::Shared& shared,
                                       const DecodingRules& rules) {
  return Spares<Transcriber>([&] { return std::make_unique<Transcriber>(shared, rules); });
}

}  // namespace bitpress
