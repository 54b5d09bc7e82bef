#include <algorithm>
#include <functional>
#include <unordered_map>

#include "core/base/half.h"
#include "core/base/json.h"
#include "core/format/describe/description.h"
#include "core/format/model/decode.h"
#include "core/format/model/options_io.h"
#include "core/format/model/options_json.h"
#include "core/format/model/zip.h"

namespace bitpress {
namespace {

/// An object of the description. Null counts as absent.
class Entry {
 public:
  Entry(const Json& json, std::initializer_list<std::string_view> keys) : json_(json) {
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
      if (!std::ranges::contains(keys, key))
        fail(ErrorKind::BadArgument, "There is no field ", in_quotes(key));
    }
  }

  const Json* find(const char* key) const {
    const auto found = json_.find(key);
    return found == json_.end() || found->is_null() ? nullptr : &*found;
  }

  const Json& operator[](const char* key) const {
    const Json* value = find(key);
    if (value == nullptr) fail(ErrorKind::BadArgument, "The field ", in_quotes(key), " is missing");
    return *value;
  }

  const Json::array_t& list(const char* key) const {
    static const Json::array_t none;
    return find(key) == nullptr ? none : (*this)[key].get_ref<const Json::array_t&>();
  }

  template <class T = int32_t>
  T integer(const char* key, T absent = 0) const {
    return find(key) == nullptr ? absent : exact<T>((*this)[key]);
  }

  template <class T = int32_t>
  std::vector<T> integers(const char* key) const {
    std::vector<T> values;
    for (const Json& value : list(key)) values.push_back(exact<T>(value));
    return values;
  }

  std::vector<float> reals(const char* key) const {
    return find(key) == nullptr ? std::vector<float>() : reals_from((*this)[key]);
  }
  std::string text(const char* key) const {
    return find(key) == nullptr ? "" : (*this)[key].get<std::string>();
  }
  bool flag(const char* key) const { return find(key) != nullptr && (*this)[key].get<bool>(); }

  TensorType type(TensorType absent) const {
    if (find("type") == nullptr) return absent;
    const auto type = tensor_type_named(text("type"));
    if (!type) fail(ErrorKind::BadArgument, "There is no type ", in_quotes(text("type")));
    return *type;
  }

  template <class T>
  static T exact(const Json& value) {
    if (!value.is_number_integer() || !std::in_range<T>(value.get<int64_t>())) {
      fail(ErrorKind::BadArgument, json_text(value), " is not an integer that fits its field");
    }
    return static_cast<T>(value.get<int64_t>());
  }

 private:
  const Json& json_;
};

/// Calls `read` on each item, and puts the item's path before any message.
void read_each(const Entry& entry, const char* key, const std::function<void(const Json&)>& read) {
  size_t position = 0;
  try {
    for (const Json& item : entry.list(key)) {
      read(item);
      ++position;
    }
  } catch (const Error& error) {
    fail(error.kind(), key, '[', position, "]: ", error.what());
  } catch (const Json::exception& error) {
    const std::string_view detail = error.what();
    fail(ErrorKind::BadArgument, key, '[', position, "]: ", detail.substr(detail.find("] ") + 2));
  }
}

OperatorCode read_code(const Entry& entry) {
  constexpr std::string_view kUnnamed = "BUILTIN_";
  const auto name = entry["op"].get<std::string>();
  std::optional<OpCode> code = op_code_named(name);
  if (name.starts_with(kUnnamed))
    code = static_cast<OpCode>(std::strtol(&name[kUnnamed.size()], nullptr, 10));
  if (!code || name_of(*code) != name)
    fail(ErrorKind::BadArgument, "There is no builtin op ", in_quotes(name));
  return {*code, entry.text("customCode"), entry.integer("version", 1)};
}

std::optional<Sparsity::IndexVector> read_index_vector(const Json* json) {
  if (json == nullptr) return std::nullopt;
  const Entry entry(*json, {"type", "values"});
  return Sparsity::IndexVector{entry.type(TensorType::Int32), entry.integers("values")};
}

Sparsity read_sparsity(const Json& json) {
  const Entry entry(json, {"traversalOrder", "blockMap", "dimensions"});
  Sparsity sparsity{entry.integers("traversalOrder"), entry.integers("blockMap")};
  for (const Json& item : entry.list("dimensions")) {
    const Entry dimension(item, {"denseSize", "segments", "indices"});
    sparsity.dimensions.push_back({dimension.find("segments") != nullptr,
                                   dimension.integer("denseSize"),
                                   read_index_vector(dimension.find("segments")),
                                   read_index_vector(dimension.find("indices"))});
  }
  return sparsity;
}

Data packed(const Attachment& values, TensorType type) {
  if (values.type == type) return values.data;
  const auto memory = values.data.load();
  if (values.type == TensorType::Int8) {
    Memory bytes(storage_bytes(type, memory->size()));
    pack_codes(type, memory->as<int8_t>(), bytes.as<uint8_t>());
    return Data(std::move(bytes));
  }
  Memory bytes(memory->as<float>().size() * sizeof(uint16_t));
  std::ranges::transform(memory->as<float>(), bytes.as<uint16_t>().begin(),
                         type == TensorType::Float16 ? float_to_float16 : float_to_bfloat16);
  return Data(std::move(bytes));
}

class ModelBuilder {
 public:
  explicit ModelBuilder(std::span<const Attachment> attachments) : attachments_(attachments) {}

  Model build(const Json& json) && {
    const Entry entry(
        json, {"version", "description", "subgraphs", "buffers", "operatorCodes", "signatures",
               "metadata", "metadataBuffers", "externalBufferGroups", "externalBuffers", "zip"});
    if (entry.integer("version", 1) != 1) {
      fail(ErrorKind::BadArgument, "The description has version ", entry.integer("version"),
           "; only version 1 is read");
    }
    model_.description = entry.text("description");
    if (!entry.list("buffers").empty()) model_.buffers.clear();
    read_each(entry, "buffers",
              [&](const Json& item) { model_.buffers.add(attachment(item).data); });
    read_each(entry, "operatorCodes", [&](const Json& item) {
      model_.operator_codes.push_back(read_code(Entry(item, {"op", "customCode", "version"})));
    });
    read_each(entry, "subgraphs",
              [&](const Json& item) { model_.subgraphs.add(read_subgraph(item)); });
    read_each(entry, "signatures",
              [&](const Json& item) { model_.signatures.push_back(read_signature(item)); });
    read_attached(entry);
    return std::move(model_);
  }

 private:
  const Attachment& attachment(const Json& index) const {
    if (Entry::exact<uint32_t>(index) >= attachments_.size())
      fail(ErrorKind::BadArgument, "Its bytes are missing");
    return attachments_[index.get<size_t>()];
  }

  TensorIndex tensor_of(const Json& key, size_t subgraph) const {
    if (key.is_null()) return kNoTensor;
    if (!key.is_string()) return TensorIndex{Entry::exact<int32_t>(key)};
    const auto name = key.get<std::string>();
    if (subgraph >= names_.size() || !names_[subgraph].contains(name))
      fail(ErrorKind::BadArgument, "No tensor is called ", in_quotes(name));
    const TensorIndex index = names_[subgraph].at(name);
    if (index == kNoTensor)
      fail(ErrorKind::BadArgument, "Several tensors are called ", in_quotes(name));
    return index;
  }

  TensorIndex tensor_of(const Json& key) const { return tensor_of(key, model_.subgraphs.size()); }

  std::vector<TensorIndex> tensors_of(const Entry& entry, const char* key) const {
    std::vector<TensorIndex> tensors;
    for (const Json& item : entry.list(key)) tensors.push_back(tensor_of(item));
    return tensors;
  }

  BlockQuantization read_blocks(const Json& json) const {
    const Entry entry(json, {"scales", "zeroPoints", "blockSize", "blockShape", "axes"});
    return {tensor_of(entry["scales"]),
            entry.find("zeroPoints") != nullptr ? tensor_of(entry["zeroPoints"]) : kNoTensor,
            entry.integer("blockSize"),
            entry.find("axes") != nullptr ? std::optional(entry.integers("axes")) : std::nullopt,
            entry.integers("blockShape")};
  }

  Quantization read_quantization(const Json& json) const {
    const Entry entry(json, {"scales", "zeroPoints", "axis", "min", "max", "blocks", "custom"});
    Quantization result{entry.reals("scales"), entry.integers<int64_t>("zeroPoints"),
                        entry.integer("axis"), entry.reals("min"), entry.reals("max")};
    if (entry.find("zeroPoints") == nullptr) result.zero_points.resize(result.scales.size());
    if (const Json* blocks = entry.find("blocks")) result.blocks = read_blocks(*blocks);
    if (const Json* custom = entry.find("custom"))
      result.custom = attachment(*custom).data.to_vector<uint8_t>();
    return result;
  }

  Tensor read_tensor(const Json& json) {
    const Entry entry(json,
                      {"name", "type", "shape", "shapeSignature", "data", "buffer", "quantization",
                       "sparsity", "isVariable", "hasRank", "variantSubtypes", "externalBuffer"});
    Tensor tensor{.name = entry.text("name"),
                  .type = entry.type(TensorType::Float32),
                  .shape = entry.integers("shape"),
                  .shape_signature = entry.integers("shapeSignature"),
                  .buffer = BufferIndex{entry.integer("buffer")},
                  .is_variable = entry.flag("isVariable"),
                  .has_rank = entry.flag("hasRank"),
                  .external_buffer = entry.integer<uint32_t>("externalBuffer")};
    if (const Json* data = entry.find("data"))
      tensor.buffer = model_.buffers.add(packed(attachment(*data), tensor.type));
    if (const Json* quantization = entry.find("quantization"))
      tensor.quantization = read_quantization(*quantization);
    if (const Json* sparsity = entry.find("sparsity")) tensor.sparsity = read_sparsity(*sparsity);
    for (const Json& item : entry.list("variantSubtypes")) {
      const Entry subtype(item, {"shape", "type", "hasRank"});
      tensor.variant_subtypes.push_back(
          {subtype.integers("shape"), subtype.type(TensorType::Float32), subtype.flag("hasRank")});
    }
    return tensor;
  }

  Operator read_operator(const Json& json) const {
    const Entry entry(
        json, {"op", "customCode", "version", "inputs", "outputs", "intermediates", "options",
               "optionsType", "customOptions", "mutatingVariableInputs", "debugMetadataIndex"});
    const OperatorCode code = read_code(entry);
    const std::string table = entry.find("optionsType") != nullptr
                                  ? entry.text("optionsType")
                                  : std::string(options_table_of(code.code));
    Operator op{.code = code.code,
                .custom_code = code.custom_code,
                .version = code.version,
                .inputs = tensors_of(entry, "inputs"),
                .outputs = tensors_of(entry, "outputs"),
                .intermediates = tensors_of(entry, "intermediates"),
                .options = options_from_json(
                    table, entry.find("options") != nullptr ? entry["options"] : Json::object()),
                .debug_metadata_index = entry.integer("debugMetadataIndex", -1)};
    if (const Json* bytes = entry.find("customOptions"))
      op.custom_options = attachment(*bytes).data;
    for (const Json& flag : entry.list("mutatingVariableInputs"))
      op.mutating_variable_inputs.push_back(flag.get<bool>());
    return op;
  }

  Subgraph read_subgraph(const Json& json) {
    const Entry entry(json,
                      {"name", "tensors", "operators", "inputs", "outputs", "debugMetadataIndex"});
    auto& names = names_.emplace_back();
    int32_t position = 0;
    read_each(entry, "tensors", [&](const Json& item) {
      const auto [named, is_first] = names.emplace(item.value("name", ""), TensorIndex{position++});
      if (!is_first) named->second = kNoTensor;
    });
    Subgraph subgraph{.name = entry.text("name"),
                      .inputs = tensors_of(entry, "inputs"),
                      .outputs = tensors_of(entry, "outputs"),
                      .debug_metadata_index = entry.integer("debugMetadataIndex", -1)};
    read_each(entry, "tensors", [&](const Json& item) { subgraph.tensors.add(read_tensor(item)); });
    read_each(entry, "operators",
              [&](const Json& item) { subgraph.operators.add(read_operator(item)); });
    return subgraph;
  }

  Signature read_signature(const Json& json) const {
    const Entry entry(json, {"key", "subgraph", "inputs", "outputs"});
    const int32_t subgraph = entry.integer("subgraph");
    const auto ports_of = [&](const char* side) {
      std::vector<Signature::Port> ports;
      for (const Json& item : entry.list(side)) {
        const Entry port(item, {"name", "tensor"});
        ports.push_back({port.text("name"), tensor_of(port["tensor"], subgraph)});
      }
      return ports;
    };
    return {entry.text("key"), SubgraphIndex{subgraph}, ports_of("inputs"), ports_of("outputs")};
  }

  void read_attached(const Entry& entry) {
    read_each(entry, "metadata", [&](const Json& item) {
      const Entry metadata(item, {"name", "bytes", "buffer"});
      const Json* bytes = metadata.find("bytes");
      model_.metadata.push_back(
          {metadata.text("name"), bytes != nullptr ? model_.buffers.add(attachment(*bytes).data)
                                                   : BufferIndex{metadata.integer("buffer")}});
    });
    for (const int32_t buffer : entry.integers("metadataBuffers"))
      model_.metadata_buffers.push_back(BufferIndex{buffer});
    read_each(entry, "externalBufferGroups", [&](const Json& item) {
      model_.external_buffer_groups.push_back(item.get<std::string>());
    });
    read_each(entry, "externalBuffers", [&](const Json& item) {
      const Entry buffer(item, {"id", "group", "offset", "length", "packing"});
      model_.external_buffers.push_back(
          {buffer.integer<uint32_t>("id"), buffer.integer<uint32_t>("group"),
           buffer.integer<uint64_t>("offset"), buffer.integer<uint64_t>("length"),
           buffer.text("packing")});
    });
    if (const Json* zip = entry.find("zip")) {
      model_.zip = find_zip(attachment(*zip).data, 0);
      if (!model_.zip) fail(ErrorKind::BadArgument, "The field 'zip' is not a ZIP archive");
    }
  }

  std::span<const Attachment> attachments_;

  /// For each subgraph, its tensors by name; kNoTensor for a name that several have.
  std::vector<std::unordered_map<std::string, TensorIndex>> names_;
  Model model_;
};

}  // namespace

Model build_model(const Json& description, std::span<const Attachment> attachments) {
  return ModelBuilder(attachments).build(description);
}

}  // namespace bitpress
