#include "core/validate/transcript_scorer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.h"
#include "core/format/model/graph.h"
#include "core/format/model/short_names.h"
#include "core/validate/metrics.h"
#include "core/validate/pairing.h"
#include "core/validate/tasks/transcript.h"
#include "core/validate/token_scorer.h"

namespace bitpress {
namespace {

constexpr uint64_t kHeldScoreBytes = uint64_t{128} << 20;
constexpr size_t kShownTranscripts = 16;

/// A broken model may never stop. By this many more tokens than the original, it has shown that.
size_t most_tokens_after(const Transcript& original) {
  return original.tokens.size() + std::max<size_t>(original.text().size() / 2, 8);
}

std::vector<std::string> words_of(std::span<const int32_t> ids, const DecodingRules& rules) {
  std::vector<std::string> words(1);
  for (const int32_t id : ids) {
    // A table may have more rows than the tokenizer has tokens.
    const bool is_known = static_cast<size_t>(id) < rules.pieces.size();
    for (const char letter : is_known ? rules.pieces[id] : concat(" ", id, " ")) {
      if (letter != ' ') words.back() += letter;
      if (letter == ' ') words.emplace_back();
    }
  }
  std::erase(words, std::string());
  return words;
}

/// The fewest words to replace, add or drop to turn one text into the other.
size_t word_distance(std::span<const std::string> from, std::span<const std::string> to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const std::string& word : from) {
    size_t diagonal = row[0]++;
    for (size_t at = 0; at < to.size(); ++at) {
      const size_t replaced = std::exchange(diagonal, row[at + 1]) + (word == to[at] ? 0 : 1);
      row[at + 1] = std::min({replaced, row[at] + 1, row[at + 1] + 1});
    }
  }
  return row.back();
}

/// The scores of each token of the original's text, and of its stop.
std::vector<float> scores_along(Transcriber& transcriber, const Transcript& original) {
  return transcriber.scores(original.tokens, original.prompt_size() - 1, original.prompt_size());
}

std::vector<float> reference_scores(Spares<Transcriber>& transcribers, const Sample& sample) {
  const auto transcriber = transcribers.borrow();
  transcriber->start(sample, sample.transcript->states);
  return scores_along(*transcriber, *sample.transcript);
}

/// The sum over the rows of the logits' variance under their own softmax.
double weighted_variance(std::span<const float> scores, size_t width) {
  constexpr float kNegligibleGap = 20;
  double variance = 0;
  for (size_t first = 0; first < scores.size(); first += width) {
    const auto row = scores.subspan(first, width);
    const float top = std::ranges::max(row);
    double total = 0;
    double sum = 0;
    double squares = 0;
    for (const float score : row) {
      const double gap = top - score;
      if (!(gap < kNegligibleGap)) continue;
      const double weight = std::exp(-gap);
      total += weight;
      sum += weight * gap;
      squares += weight * gap * gap;
    }
    if (total > 0) variance += squares / total - sum * sum / (total * total);
  }
  return variance;
}

/// Whether the scores put each of the original's tokens first, and then a stop.
bool follows_text(std::span<const float> scores, const Transcript& original) {
  const std::span<const int32_t> text = original.text();
  const size_t width = scores.size() / (text.size() + 1);
  for (size_t place = 0; place <= text.size(); ++place) {
    const auto row = scores.subspan(place * width, width);
    const auto best = static_cast<int32_t>(std::ranges::max_element(row) - row.begin());
    if (place < text.size() ? best != text[place]
                            : !std::ranges::contains(original.rules->stops, best)) {
      return false;
    }
  }
  return true;
}

bool is_all_float(const Model& model, SubgraphIndex entry) {
  std::vector<SubgraphIndex> reached{entry};
  for (size_t next = 0; next < reached.size(); ++next) {
    const Subgraph& subgraph = model.subgraphs[reached[next]];
    const auto is_narrow = [](const Tensor& tensor) {
      return tensor.quantization.is_quantized() || tensor.type == TensorType::Float16 ||
             tensor.type == TensorType::Bfloat16;
    };
    if (std::ranges::any_of(subgraph.tensors, is_narrow)) return false;
    for (const Operator& op : subgraph.operators) {
      for (const SubgraphIndex called : called_subgraphs(op)) {
        if (!std::ranges::contains(reached, called)) reached.push_back(called);
      }
    }
  }
  return true;
}

/// Small errors in the logits add half their weighted variance to the divergence. A plain SNR would
/// rest on the many tokens that never come up.
Fidelity weighted_fidelity(double variance, const Share& divergence) {
  const double noise = 2 * divergence.part;
  return {.snr_db = snr_db(variance, noise),
          .snr_error_db = divergence.error_db(),
          .cosine = noise > 0 ? std::sqrt(variance / (variance + noise)) : 1,
          .cosine_error_db = divergence.error_db()};
}

void list_most_different(Validation& validation, std::span<const ComparedTranscript> compared) {
  std::vector<const ComparedTranscript*> order;
  for (const ComparedTranscript& one : compared) {
    if (one.has_text) order.push_back(&one);
  }
  std::ranges::stable_sort(order, std::greater(), [](const ComparedTranscript* one) {
    return std::pair(one->word_errors / std::max(one->words, 1.0),
                     std::isfinite(one->divergence) ? one->divergence / one->tokens : INFINITY);
  });
  order.resize(std::min(order.size(), kShownTranscripts));
  validation.worst_samples.clear();
  for (const ComparedTranscript* one : order) {
    validation.transcripts.push_back(one->texts);
    validation.worst_samples.push_back(one->texts.sample);
  }
}

}  // namespace

void add_transcripts(Validation& validation, const Model& reference,
                     std::span<const ComparedTranscript> compared) {
  const std::optional<EncoderDecoder> ports = find_encoder_decoder(reference);
  if (!ports || compared.empty()) return;
  Tally tally;
  double variance = 0;
  bool is_finite = true;
  for (const ComparedTranscript& one : compared) {
    is_finite &= std::isfinite(one.divergence);
    variance += one.variance;
    tally.at(transcript::kDivergence)
        .add(std::isfinite(one.divergence) ? std::max(one.divergence, 0.0) : 0, one.tokens);
    if (one.has_text) tally.at(transcript::kWordErrors).add(one.word_errors, one.words);
  }
  const Fidelity fidelity = is_finite ? weighted_fidelity(variance, tally(transcript::kDivergence))
                                      : Fidelity{.snr_db = snr_db(0, 1), .cosine = 0};
  const auto others = static_cast<double>(validation.outputs.size());
  validation.snr_db = (validation.snr_db * others + fidelity.snr_db) / (others + 1);
  validation.worst_snr_db =
      others > 0 ? std::min(validation.worst_snr_db, fidelity.snr_db) : fidelity.snr_db;
  validation.samples += std::ssize(compared);
  validation.has_one_answer =
      compared.size() > 1 && std::ranges::all_of(compared, [&](const ComparedTranscript& one) {
        return one.texts.reference == compared.front().texts.reference;
      });
  std::erase_if(validation.figures, [&](const OutputFigures& figures) {
    return figures.tensor.subgraph == ports->encoder || figures.tensor.subgraph == ports->decoder;
  });
  for (const Signature& signature : reference.signatures) {
    if (signature.subgraph == ports->encoder || signature.subgraph == ports->decoder)
      std::erase(validation.unjudged_parts, concat("the signature ", in_quotes(signature.key)));
  }
  const TensorRef logits{ports->decoder, ports->logits};
  validation.figures.insert(validation.figures.begin(),
                            {.name = reference[logits].name,
                             .short_name = ShortNames(reference)[logits],
                             .tensor = logits,
                             .kind = OutputKind::Transcript,
                             .readings = {{OutputKind::Transcript, std::move(tally)}},
                             .fidelity = fidelity,
                             .samples = std::ssize(compared),
                             .is_finite = is_finite});
  list_most_different(validation, compared);
}

TranscriptScorer::TranscriptScorer(const Model& reference, std::span<const Sample> samples,
                                   bool holds_scores)
    : reference_(reference) {
  uint64_t bytes = 0;
  size_t held = 0;
  for (const Sample& sample : samples) {
    if (!sample.transcript || sample.role == SampleRole::Decoded) continue;
    samples_.push_back(sample);
    bytes += (sample.transcript->text().size() + 1) * reference_.ports.vocabulary * sizeof(float);
    if (holds_scores && bytes <= kHeldScoreBytes) ++held;
  }
  held_scores_.resize(held);
  Spares<Transcriber> transcribers = spare_transcribers(reference_, rules());
  for_each_task(
      held,
      [&](size_t number) {
        held_scores_[number] = reference_scores(transcribers, samples_[number]);
      },
      reference_.sharing());
}

bool TranscriptScorer::has_one_answer() const {
  return count() > 1 && std::ranges::all_of(samples_, [&](const Sample& sample) {
           return std::ranges::equal(sample.transcript->text(),
                                     samples_.front().transcript->text());
         });
}

void TranscriptScorer::compare(const Model& candidate, const Request& request) const {
  const std::vector<EntryPair> entries = pair_entries(reference_.model, candidate);
  const Transcriber::Shared shared(candidate);
  const EncoderDecoder& ports = reference_.ports;
  const auto encoder = std::ranges::find(entries, ports.encoder, &EntryPair::reference);
  if (encoder == entries.end() || encoder->candidate != shared.ports.encoder ||
      shared.ports.length != ports.length || shared.ports.vocabulary != ports.vocabulary) {
    fail(ErrorKind::BadArgument, "The two models' decoders take or score different tokens.");
  }
  const bool keeps_states = request.is_brief && is_all_float(candidate, shared.ports.encoder);
  Spares<Transcriber> references = spare_transcribers(reference_, rules());
  Spares<Transcriber> candidates = spare_transcribers(shared, rules());
  const auto run = [&](size_t task) {
    const size_t number = request.first + task;
    const Sample& sample = samples_[number];
    const Transcript& original = *sample.transcript;
    Sample own{.subgraph = shared.ports.encoder, .origin = sample.origin};
    for (const size_t source : encoder->input_sources) own.inputs.push_back(sample.inputs[source]);
    const auto transcriber = candidates.borrow();
    transcriber->start(own, keeps_states ? original.states : transcriber->encode(own));
    const std::vector<float> found = scores_along(*transcriber, original);
    const bool is_held = number < held_scores_.size();
    const std::vector<float> fresh =
        is_held ? std::vector<float>() : reference_scores(references, sample);
    const std::span<const float> expected = is_held ? held_scores_[number] : fresh;

    TokenSums sums;
    sums.add(std::span(original.tokens).subspan(original.prompt_size() - 1), expected, found);
    ComparedTranscript result{
        .texts = {sample.index, sample.origin, {original.text().begin(), original.text().end()}},
        .tokens = sums.tokens,
        .divergence = sums.divergence,
        .variance = weighted_variance(expected, ports.vocabulary),
        .has_text = !request.is_brief};
    if (request.is_brief) return result;
    std::vector<int32_t>& text = result.texts.candidate = result.texts.reference;
    if (!follows_text(found, original)) {
      const auto prompt = std::span(original.tokens).first(original.prompt_size());
      text = transcriber->complete({prompt.begin(), prompt.end()}, original.text(),
                                   most_tokens_after(original));
      text.erase(text.begin(), text.begin() + std::ssize(prompt));
    }
    const std::vector<std::string> words = words_of(original.text(), rules());
    result.words = static_cast<double>(words.size());
    result.word_errors = static_cast<double>(word_distance(words, words_of(text, rules())));
    return result;
  };
  run_tasks(
      request.end - request.first, run,
      [&](size_t, const ComparedTranscript& one) { request.take(one); }, shared.sharing());
}

}  // namespace bitpress
