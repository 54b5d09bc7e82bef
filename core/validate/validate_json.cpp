#include "core/base/json.h"
#include "core/validate/validate.h"

namespace bitpress {
namespace {

Json comparison_json(const std::string& name, TensorRef ref, const Metrics& metrics) {
  return {{"name", name},
          {"subgraph", ref.subgraph},
          {"tensor", ref.tensor},
          {"mse", metrics.mse},
          {"snrDb", metrics.snr_db},
          {"cosineSimilarity", metrics.cosine_similarity},
          {"klDivergence", metrics.kl_divergence},
          {"medianDiffRatio", metrics.median_diff_ratio}};
}

Json output_json(const OutputComparison& output) {
  Json json = comparison_json(output.name, output.tensor, output.metrics);
  json["silent"] = output.is_silent;
  if (output.top1_agreement) json["top1Agreement"] = *output.top1_agreement;
  return json;
}

Json tensor_json(const TensorComparison& tensor) {
  Json json = comparison_json(tensor.name, tensor.tensor, tensor.metrics);
  if (tensor.op) {
    json["op"] = *tensor.op;
    json["opName"] = tensor.op_name;
  }
  json["quantizedSubgraph"] = tensor.candidate.subgraph;
  json["quantizedTensor"] = tensor.candidate.tensor;
  json["quantizedType"] = name_of(tensor.candidate_type);
  json["ownSnrDb"] = tensor.own_snr_db;
  json["inheritedSnrDb"] = tensor.inherited_snr_db;
  return json;
}

}  // namespace

void to_json(Json& json, const Validation& validation) {
  json = {{"version", 1},
          {"samples", validation.samples},
          {"snrDb", validation.snr_db},
          {"worstSnrDb", validation.worst_snr_db},
          {"outputs", Json::array()},
          {"tensors", Json::array()}};
  for (const auto& output : validation.outputs) json["outputs"].push_back(output_json(output));
  for (const auto& tensor : validation.tensors) json["tensors"].push_back(tensor_json(tensor));
  if (const auto& accuracy = validation.accuracy) {
    json["accuracy"] = {{"samples", accuracy->samples},
                        {"reference", accuracy->reference},
                        {"quantized", accuracy->candidate}};
  }
}

}  // namespace bitpress
