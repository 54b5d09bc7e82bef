#include "core/rules/target/target_json.h"

#include <algorithm>

#include "core/base/json.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

constexpr const char* kRuntimeKeys[] = {"litert", "micro", "gpu"};

Runtime runtime_named(const Json& name) {
  for (size_t index = 0; index < std::size(kRuntimeKeys); ++index) {
    if (name == kRuntimeKeys[index]) return static_cast<Runtime>(index);
  }
  fail(ErrorKind::BadArgument, "The target is ", json_text(name),
       R"(, not "litert", "gpu" or "micro")");
}

bool is_release_number(const std::string& text) {
  return !text.empty() && text.size() <= 12 && text.front() != '.' && text.back() != '.' &&
         text.find_first_not_of("0123456789.") == std::string::npos && !text.contains("..") &&
         std::ranges::count(text, '.') <= 2;
}

void read_option(const std::string& key, const Json& value, Target& target) {
  const auto require = [&](bool is_valid, const char* expected) {
    if (!is_valid)
      fail(ErrorKind::BadArgument, "The target's ", key, " is ", json_text(value), ", not ",
           expected);
  };
  if (key == "runtime") {
    target.runtime = runtime_named(value);
  } else if (key == "integerOnly" || key == "perTensorFullyConnected") {
    require(value.is_boolean(), "true or false");
    (key == "integerOnly" ? target.integer_only : target.per_tensor_fully_connected) = value;
  } else if (key == "batchSize") {
    require(value.is_number_integer() && value > 0 && value <= INT32_MAX,
            "a positive whole number");
    target.batch_size = value.get<int32_t>();
  } else if (key == "oldestRuntimeVersion") {
    require(value.is_string() && is_release_number(value), "a release such as \"2.3.0\"");
    target.oldest_runtime_version = value;
  } else {
    fail(ErrorKind::BadArgument, "A target has no option ", in_quotes(key));
  }
}

}  // namespace

void from_json(const Json& json, Target& target) {
  target = {};
  if (json.is_object()) {
    for (const auto& [key, value] : json.items()) read_option(key, value, target);
  } else if (!json.is_null()) {
    target.runtime = runtime_named(json);
  }
}

void to_json(Json& json, const Target& target) {
  json = {{"runtime", kRuntimeKeys[static_cast<size_t>(target.runtime)]},
          {"integerOnly", target.integer_only},
          {"perTensorFullyConnected", target.per_tensor_fully_connected}};
  if (target.batch_size) json["batchSize"] = *target.batch_size;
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
