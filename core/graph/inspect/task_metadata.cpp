#include "core/graph/inspect/task_metadata.h"

#include "core/base/error.h"
#include "core/format/model/flat/table.h"
#include "core/format/model/graph.h"

namespace bitpress {
namespace {

constexpr std::string_view kColorSpaces[] = {"", "rgb", "grayscale"};
constexpr int64_t kAxisLabelsFile = 2;

PortMetadata read_port(const flat::Table& table) {
  PortMetadata port{.description = table.text("description")};
  const auto content = table.child("content");
  const auto properties = content ? content->child("content_properties") : std::nullopt;
  if (properties && properties->type().name == "AudioProperties") {
    port.sample_rate = properties->integer("sample_rate");
    port.channels = properties->integer("channels");
  } else if (properties) {
    const auto space = static_cast<uint64_t>(properties->integer("color_space"));
    if (space < std::size(kColorSpaces)) port.color_space = kColorSpaces[space];
  }
  for (const flat::Table& unit : table.children("process_units")) {
    if (const auto normalization = unit.child("options")) {
      port.mean = normalization->values<float>("mean");
      port.std = normalization->values<float>("std");
    }
  }
  if (const auto stats = table.child("stats")) {
    port.min = stats->values<float>("min");
    port.max = stats->values<float>("max");
  }
  for (const flat::Table& file : table.children("associated_files")) {
    port.has_class_names |= file.integer("type") == kAxisLabelsFile;
  }
  return port;
}

TaskMetadata read_entry(const Data& entry) {
  flat::File file(entry, "TFLITE_METADATA", flat::Unknown::Ignore);
  const flat::Table root = file.root(flat::task_metadata_schema());
  TaskMetadata metadata;
  for (const char* name : {"name", "description", "version", "author", "license"}) {
    if (root.has(name)) metadata.about.emplace_back(name, root.text(name));
  }
  const std::vector<flat::Table> subgraphs = root.children("subgraph_metadata");
  if (subgraphs.empty()) return metadata;
  for (const flat::Table& port : subgraphs[0].children("input_tensor_metadata"))
    metadata.inputs.push_back(read_port(port));
  for (const flat::Table& port : subgraphs[0].children("output_tensor_metadata"))
    metadata.outputs.push_back(read_port(port));
  return metadata;
}

}  // namespace

TaskMetadata read_task_metadata(const Model& model) {
  const Data* entry = find_metadata(model, "TFLITE_METADATA");
  if (entry == nullptr) return {};
  try {
    return read_entry(*entry);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Malformed) throw;
    return {};
  }
}

}  // namespace bitpress
