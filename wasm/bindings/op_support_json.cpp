#include "core/base/json.h"
#include "core/rules/ops/op_rows.h"
#include "core/rules/ops/versions.h"
#include "core/rules/target/profile.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

Json formats_json(uint8_t formats) {
  constexpr std::pair<WeightFormats, const char*> kNames[] = {{kInt8Weights, "int8"},
                                                              {kInt4Weights, "int4"},
                                                              {kInt2Weights, "int2"},
                                                              {kInt4Blocks, "int4-blocks"},
                                                              {kInt2Blocks, "int2-blocks"}};
  Json list = Json::array();
  for (const auto& [flag, name] : kNames) {
    if ((formats & flag) != 0) list.push_back(name);
  }
  return list;
}

Json kernel_json(const OpRow& row, TensorType type) {
  const bool is_wide = type == TensorType::Int16;
  const int version = is_wide ? row.int16_version : row.int8_version;
  OpForm form{.code = row.code, .activations = type};
  if (row.has_static_weights()) form.weights = TensorType::Int8;
  Json json;
  json["version"] = version;
  json["runtime"] = first_release_for(
      {.code = row.code},
      {.activations = type, .weights = form.weights.value_or(TensorType::Float32)});
  json["micro"] = !find_obstacle({.runtime = Runtime::Micro}, form);
  json["weights"] = formats_json(is_wide ? row.weights.with_int16 : row.weights.with_int8);
  return json;
}

void op_support(Call& call) {
  Json list = Json::array();
  for (const OpRow& row : op_rows()) {
    Json& json = list.emplace_back();
    json["op"] = name_of(row.code);
    json["constraint"] = name_of(row.constraint);
    for (const TensorType type : {TensorType::Int8, TensorType::Int16}) {
      if (row.has_kernel(type)) json[std::string(name_of(type))] = kernel_json(row, type);
    }
    json["dynamic"] = formats_json(row.weights.dynamic);
    json["weightOnly"] = formats_json(row.weights.weight_only);
  }
  call.reply(list);
}

}  // namespace

EMSCRIPTEN_BINDINGS(op_support) { export_call<op_support>("opSupport"); }

}  // namespace bitpress::bindings
