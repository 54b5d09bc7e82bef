#include "core/graph/firmware/firmware.h"

#include <cmath>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/format/lut/stored.h"
#include "core/format/model/graph.h"
#include "core/format/model/writer.h"
#include "core/graph/firmware/strip.h"
#include "core/rules/target/check.h"
#include "core/rules/target/ethos_ops.h"
#include "core/rules/target/micro_ops.h"

namespace bitpress {
namespace {

/// Source text takes six times as much, and must fit in one JavaScript string.
constexpr uint64_t kMaxModelBytes = uint64_t{64} << 20;

void require_runnable(const Model& model) {
  std::vector<TargetProblem> problems = check_target(model, {.runtime = Runtime::Micro});
  std::erase_if(problems, [&](const TargetProblem& problem) {
    return problem.op && model[*problem.op].custom_code == kEthosCustomCode;
  });
  if (problems.empty()) return;
  const TargetProblem& first = problems.front();
  fail(ErrorKind::Unsupported, "The model would not run on the device because of ", first.subject,
       problems.size() > 1 ? concat(" and ", problems.size() - 1, " more") : "", ". ",
       first.obstacle.reason, " ", first.obstacle.remedy);
}

std::vector<FirmwareOp> used_ops(const Model& model) {
  std::map<std::string, const MicroOp*> rows;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators)
      rows[op.name()] = micro_op(op.code, op.custom_code);
  }
  std::vector<FirmwareOp> ops;
  for (const auto& [name, row] : rows)
    ops.push_back({name, row != nullptr ? row->resolver_method : ""});
  return ops;
}

size_t count_resource_variables(const Model& model) {
  std::set<std::pair<std::string, std::string>> names;
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Operator& op : subgraph.operators) {
      if (op.code == OpCode::VarHandle)
        names.emplace(op.options.text("container"), op.options.text("shared_name"));
    }
  }
  return names.size();
}

std::vector<Tensor> ports_of(const Model& model, const std::vector<TensorIndex>& indices) {
  std::vector<Tensor> ports;
  for (const TensorIndex index : indices) {
    const TensorRef ref{kMainSubgraph, index};
    const auto& scales = model[ref].quantization.scales;
    if (!scales.empty() && !std::isfinite(scales[0])) {
      fail(ErrorKind::Malformed, "The scale of ", describe(model, ref), " is ", scales[0]);
    }
    ports.push_back(model[ref]);
  }
  return ports;
}

}  // namespace

Firmware prepare_firmware(Model model, const FirmwareOptions& options) {
  if (const uint64_t size = written_size(model); size > kMaxModelBytes) {
    fail(ErrorKind::Limit, "The model has ", size, " bytes; the limit for a C array is ",
         kMaxModelBytes);
  }
  if (is_ethos(options.runtime) && !is_compiled_for_ethos(model)) {
    fail(ErrorKind::Unsupported,
         "Vela has not compiled this model, so it would run on the CPU and leave the ",
         name_of(options.runtime), " idle. Run '", vela_command(options.runtime),
         "', and export the file that it writes.");
  }
  model.has_offset_buffers = false;
  if (!options.force) require_runnable(model);
  const Subgraph& main = model.subgraphs[kMainSubgraph];
  Firmware firmware{
      .ops = used_ops(model),
      .inputs = ports_of(model, main.inputs),
      .outputs = ports_of(model, main.outputs),
      .resource_variables = count_resource_variables(model),
      .needs_compression_build = find_metadata(model, kCompressionMetadataName) != nullptr};
  if (options.strip) strip_for_device(model);
  firmware.arena = estimate_arena(model);
  firmware.model = std::move(model);
  return firmware;
}

}  // namespace bitpress
