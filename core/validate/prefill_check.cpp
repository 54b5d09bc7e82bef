#include "core/validate/prefill_check.h"

#include <algorithm>

#include "core/format/model/decode.h"
#include "core/run/language/drive.h"
#include "core/run/runtime/interpreter.h"
#include "core/validate/metrics.h"

namespace bitpress {
namespace {

/// The lowest SNR among the signature's caches, and that cache's name.
std::pair<double, std::string> worst_cache(const LanguageModel& model,
                                           const DecoderSignature& prefill,
                                           std::span<const int32_t> ids) {
  std::vector<int32_t> prompt(prefill.tokens);
  for (size_t at = 0; at < prompt.size(); ++at) prompt[at] = ids[at % ids.size()];
  const Array tokens{
      TensorType::Int32, {static_cast<int32_t>(prompt.size())}, Data::copy_of(bytes_of(prompt))};
  const std::vector<Sample> samples = SignatureSamples(model).of({kWindow, {tokens}});
  // These samples hold the caches as decoding the whole prompt leaves them.
  const auto filled = std::ranges::find(samples, prefill.subgraph, &Sample::subgraph);
  if (filled == samples.end()) refuse_layout("no input could be made for it");
  Sample empty = *filled;
  for (size_t position = 0; position < prefill.inputs.size(); ++position) {
    if (prefill.inputs[position].role != PortRole::Cache) continue;
    Data& cache = empty.inputs[position].data;
    cache = Data::copy_of(std::vector<uint8_t>(cache.size()));
  }
  Interpreter interpreter(model.decoder, {.drops_weights = true});
  feed(interpreter, empty);
  interpreter.invoke(prefill.subgraph);

  std::pair<double, std::string> worst(kFlawlessDb, "");
  for (size_t position = 0; position < prefill.inputs.size(); ++position) {
    const DecoderInput& input = prefill.inputs[position];
    if (input.role != PortRole::Cache) continue;
    const TensorRef ref{prefill.subgraph, input.updated};
    std::vector<float> found;
    read_real(model.decoder, ref, interpreter.value(ref), found);
    std::vector<float> expected(found.size());
    Dequantizer(model.decoder, ref).decode(filled->inputs[position].data, 0, expected);
    make_comparable(expected, found);
    const Energy energy = energy_of(expected, found);
    worst = std::min(worst, {snr_db(energy.signal, energy.noise), input.name});
  }
  return worst;
}

}  // namespace

std::vector<PartVerdict> check_prefill(const LanguageModel& result, std::span<const int32_t> ids,
                                       bool runs_all) {
  std::vector<PartVerdict> parts;
  try {
    std::vector<DecoderSignature> signatures = prefill_signatures(result.decoder);
    std::ranges::stable_sort(signatures, {}, &DecoderSignature::tokens);
    if (!runs_all && signatures.size() > 1) signatures.resize(1);
    for (const DecoderSignature& prefill : signatures) {
      const auto [db, cache] = worst_cache(result, prefill, ids);
      if (db >= kPassLimits.column_snr_db) continue;
      parts.push_back({concat("Prefill of ", prefill.tokens, " tokens"),
                       failure("Reads a prompt otherwise than it reads single tokens.",
                               concat("the cache ", in_quotes(cache), " has SNR ", snr_text(db),
                                      " (under ", kPassLimits.column_snr_db, ")"),
                               Basis::Given, 1)});
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Unsupported && error.kind() != ErrorKind::Limit &&
        error.kind() != ErrorKind::BadData) {
      throw;
    }
    parts.push_back({"Prefill", unproven(error.what())});
  }
  return parts;
}

}  // namespace bitpress
