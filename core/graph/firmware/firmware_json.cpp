#include "core/base/json.h"
#include "core/graph/firmware/firmware.h"
#include "core/graph/firmware/footprint.h"

namespace bitpress {
namespace {

Json ports_json(const std::vector<Tensor>& ports) {
  Json list = Json::array();
  for (const Tensor& port : ports) {
    Json& entry = list.emplace_back(
        Json{{"name", port.name}, {"type", name_of(port.type)}, {"shape", port.shape}});
    if (port.quantization.scales.empty() || type_row(port.type).type_class == TypeClass::Float)
      continue;
    entry["scale"] = port.quantization.scales[0];
    entry["zeroPoint"] = port.quantization.zero_points[0];
  }
  return list;
}

}  // namespace

void to_json(Json& json, const Footprint& footprint) {
  json = {{"arenaBytes", footprint.arena_bytes}, {"flashBytes", footprint.flash_bytes}};
  if (footprint.cycles) json["cycles"] = *footprint.cycles;
}

void to_json(Json& json, const Firmware& firmware) {
  const ArenaEstimate& arena = firmware.arena;
  json = {{"arena",
           {{"bytes", arena.total_bytes()},
            {"workingBytes", arena.working_bytes},
            {"persistentBytes", arena.persistent_bytes}}},
          {"ops", Json::array()},
          {"inputs", ports_json(firmware.inputs)},
          {"outputs", ports_json(firmware.outputs)},
          {"resourceVariables", firmware.resource_variables},
          {"needsCompressionBuild", firmware.needs_compression_build}};
  for (const FirmwareOp& op : firmware.ops) {
    Json& entry = json["ops"].emplace_back(Json{{"name", op.name}});
    if (!op.resolver_method.empty()) entry["resolverMethod"] = op.resolver_method;
  }
}

}  // namespace bitpress
