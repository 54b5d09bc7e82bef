#include "core/rules/target/target_json.h"

#include <algorithm>

#include "core/base/json.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

constexpr const char* kRuntimeKeys[] = {"litert",    "micro",     "gpu",
                                        "ethos-u55", "ethos-u65", "ethos-u85"};

Runtime runtime_named(const std::string& name) {
  const auto index = static_cast<size_t>(std::ranges::find(kRuntimeKeys, name) - kRuntimeKeys);
  if (index == std::size(kRuntimeKeys))
    fail(ErrorKind::Internal, "The engine has no target ", in_quotes(name));
  return static_cast<Runtime>(index);
}

}  // namespace

void from_json(const Json& json, Target& target) {
  target = {};
  if (json.is_string()) target.runtime = runtime_named(json);
  if (!json.is_object()) return;
  if (json.contains("runtime")) target.runtime = runtime_named(json["runtime"]);
  target.integer_only = json.value("integerOnly", false);
  target.per_tensor_fully_connected = json.value("perTensorFullyConnected", false);
  if (json.contains("batchSize")) target.batch_size = json["batchSize"].get<int32_t>();
  target.oldest_runtime_version = json.value("oldestRuntimeVersion", "");
  if (!json.contains("maxArenaBytes")) return;
  target.max_arena_bytes = json["maxArenaBytes"].get<uint64_t>();
  if (!uses_micro(target.runtime)) {
    fail(ErrorKind::BadArgument,
         "Only TFLite Micro and the Ethos-U targets have an arena to limit. Choose one of them as "
         "the target.");
  }
}

void to_json(Json& json, const Target& target) {
  json = {{"runtime", kRuntimeKeys[static_cast<size_t>(target.runtime)]},
          {"integerOnly", target.integer_only},
          {"perTensorFullyConnected", target.per_tensor_fully_connected}};
  if (target.batch_size) json["batchSize"] = *target.batch_size;
  if (target.max_arena_bytes) json["maxArenaBytes"] = *target.max_arena_bytes;
  if (!target.oldest_runtime_version.empty())
    json["oldestRuntimeVersion"] = target.oldest_runtime_version;
}

void to_json(Json& json, const TargetProblem& problem) {
  json = {{"code", problem.obstacle.code},
          {"subject", problem.subject},
          {"reason", problem.obstacle.reason},
          {"remedy", problem.obstacle.remedy}};
  if (problem.op) {
    json["subgraph"] = problem.op->subgraph;
    json["op"] = problem.op->op;
  }
  if (problem.tensor) {
    json["subgraph"] = problem.tensor->subgraph;
    json["tensor"] = problem.tensor->tensor;
  }
}

Json slow_ops_json(const Model& model, std::span<const SlowOp> slow_ops) {
  const ShortNames short_names(model);
  Json list = Json::array();
  for (const auto& [ref, reason] : slow_ops) {
    const Operator& op = model[ref];
    Json& json = list.emplace_back();
    json["subgraph"] = ref.subgraph;
    json["op"] = ref.op;
    json["opName"] = op.name();
    json["name"] = json["shortName"] = "";
    json["reason"] = reason;
    if (op.outputs.empty()) continue;
    const TensorRef output{ref.subgraph, op.outputs[0]};
    json["name"] = model[output].name;
    json["shortName"] = short_names[output];
  }
  return list;
}

}  // namespace bitpress
