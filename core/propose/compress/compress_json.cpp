#include "core/base/json.h"
#include "core/format/lut/stored_json.h"
#include "core/format/model/short_names.h"
#include "core/format/model/writer.h"
#include "core/propose/compress/compress.h"
#include "core/rules/target/target_json.h"

namespace bitpress {
namespace {

Json tensor_json(TensorRef ref, const std::string& name) {
  return {{"subgraph", ref.subgraph},
          {"tensor", ref.tensor},
          {"name", name},
          {"shortName", short_name(name)}};
}

}  // namespace

void from_json(const Json& json, CompressOptions& options) {
  if (json.contains("bits")) options.index_bits = json["bits"].get<int>();
  options.form = lut_form_named(json.value("form", "decode"));
  options.runtime = json.value("target", Json("micro")).get<Target>().runtime;
  options.lossless_only = json.value("lossless", false);
  options.allow_degraded = json.value("allowDegraded", false);
  from_json(json, options.thresholds);
  options.keep_state = json.get<StateOptions>().keep_state;
  for (const Json& entry : json.at("spec")) {
    TensorRequest request{.tensor = {entry.at("subgraph"), entry.at("tensor")},
                          .index_bits = entry.at("indexBits")};
    if (entry.contains("tableAxis")) request.table_axis = entry["tableAxis"].get<int>();
    options.spec.push_back(request);
  }
}

Json report_json(const Compression& compression, uint64_t original_bytes) {
  Json json = {{"version", 1},
               {"form", name_of(compression.form)},
               {"originalBytes", original_bytes},
               {"bytes", written_size(compression.model)},
               {"lossless", compression.is_lossless()},
               {"tensors", Json::array()},
               {"skipped", Json::array()},
               {"verdict", compression.verdict},
               {"warnings", compression.warnings}};
  for (const CompressedTensorReport& tensor : compression.tensors) {
    Json& entry = json["tensors"].emplace_back(tensor_json(tensor.tensor, tensor.name));
    entry["indexBits"] = tensor.index_bits;
    entry["tables"] = tensor.tables;
    entry["originalBytes"] = tensor.original_bytes;
    entry["bytes"] = tensor.bytes;
    if (tensor.snr_db) entry["snrDb"] = *tensor.snr_db;
  }
  for (const SkippedTensor& tensor : compression.skipped) {
    json["skipped"].emplace_back(tensor_json(tensor.tensor, tensor.name))["reason"] = tensor.reason;
  }
  if (compression.footprint) json["footprint"] = *compression.footprint;
  if (compression.validation) json["validation"] = *compression.validation;
  return json;
}

}  // namespace bitpress
