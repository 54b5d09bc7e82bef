#include <algorithm>

#include "core/base/json.h"
#include "core/format/lut/stored_json.h"
#include "core/propose/compress/compress.h"
#include "wasm/bindings/verdicts.h"

namespace bitpress::bindings {
namespace {

void compress_model(Call& call) {
  const std::vector<Sample> fitting = call.samples();
  const std::vector<Sample> checking = judging_samples(call);
  Compression result = compress(*call.model(), call.options().get<CompressOptions>(),
                                {fitting, checking, grounds_of(call)}, call.progress());
  reply_judged(call, report_json(result, call.file("model").size()), result.refusal);
  call.reply_model(result.model);
  if (!call.flag("hasMetric")) return;
  decompress(result.model);
  reply_outputs(call, *call.model(), result.model, checking);
}

void decompress_model(Call& call) {
  Model model = *call.model();
  if (!is_compressed(model)) fail(ErrorKind::Unchanged, "The model has no compressed tensors");
  call.reply({{"warnings", decompress(model)}});
  call.reply_model(model);
}

void inspect_compression(Call& call) { call.reply(compression_json(*call.model())); }

void read_lookup_tables(Call& call) {
  const auto model = call.model();
  const TensorRef ref{SubgraphIndex{call.integer("subgraph").value_or(0)},
                      TensorIndex{call.integer("tensor").value_or(-1)}};
  const std::vector<CompressedTensor> all = find_compressed(*model);
  const auto found = std::ranges::find(all, ref, &CompressedTensor::tensor);
  if (found == all.end()) {
    fail(ErrorKind::BadArgument, "Tensor ", ref.tensor, " of subgraph ", ref.subgraph,
         " is not compressed");
  }
  const Lut& lut = found->lut;
  const Shape tables{static_cast<int32_t>(lut.layout().tables()), static_cast<int32_t>(lut.stride)};
  call.reply_array(
      {lut.type, tables, lut.tables.slice(0, storage_bytes(lut.type, element_count(tables)))});
  call.reply_array(TensorType::Uint8, lut.shape, indices_of(*model, *found));
  call.reply_array({lut.type, lut.shape, decode(lut)});
}

}  // namespace

EMSCRIPTEN_BINDINGS(compression) {
  export_call<compress_model>("compress");
  export_call<decompress_model>("decompress");
  export_call<inspect_compression>("inspectCompression");
  export_call<read_lookup_tables>("readLookupTables");
}

}  // namespace bitpress::bindings
