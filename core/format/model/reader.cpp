#include "core/format/model/reader.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/model/check.h"
#include "core/format/model/file_kind.h"
#include "core/format/model/flat/table.h"
#include "core/format/model/options_io.h"
#include "core/format/model/zip.h"

namespace bitpress {
namespace {

using flat::Table;

/// Offsets 0 and 1 both stand for "none".
constexpr uint64_t kFirstRealOffset = 2;

[[noreturn]] void refuse_newer(const Table& table, std::string_view field) {
  fail(ErrorKind::Unsupported, "The model uses value ", table.integer(field), " of ",
       table.type().name, '.', field, ", which is newer than this version of Bitpress");
}

TensorType read_type(const Table& table) {
  const int64_t type = table.integer("type");
  if (type < 0 || type >= kTensorTypeCount) refuse_newer(table, "type");
  return static_cast<TensorType>(type);
}

BlockQuantization read_blocks(const Table& table) {
  BlockQuantization blocks{.scales = TensorIndex{table.int32("scales")},
                           .zero_points = TensorIndex{table.int32("zero_points")},
                           .block_size = table.int32("block_size")};
  if (table.type().name == "MultiAxisQuantization") {
    blocks.axes = table.values<int32_t>("quantized_dimensions");
  } else {
    blocks.block_shape = table.values<int32_t>("block_shape");
  }
  return blocks;
}

Quantization read_quantization(const Table& table, const Shape& shape) {
  Quantization result{.axis = table.int32("quantized_dimension"),
                      .min = table.values<float>("min"),
                      .max = table.values<float>("max")};
  if (const auto details = table.child("details")) {
    if (details->type().name == "CustomQuantization") {
      result.custom = details->values<uint8_t>("custom");
    } else {
      result.blocks = read_blocks(*details);
    }
    return result;
  }
  result.scales = table.values<float>("scale");
  if (result.scales.empty()) return result;
  // TFLite Micro runs files that give one zero point or none, or a bias the axis of its weights.
  result.zero_points = table.values<int64_t>("zero_point");
  if (result.zero_points.size() <= 1) {
    const int64_t shared = result.zero_points.empty() ? 0 : result.zero_points[0];
    result.zero_points.assign(result.scales.size(), shared);
  }
  if (shape.size() == 1) result.axis = 0;
  return result;
}

std::optional<Sparsity::IndexVector> read_index_vector(const std::optional<Table>& table) {
  if (!table) return std::nullopt;
  const std::vector<int64_t> values = table->integers("values");
  return Sparsity::IndexVector{table->type()["values"].number, {values.begin(), values.end()}};
}

Sparsity read_sparsity(const Table& table) {
  Sparsity sparsity{table.values<int32_t>("traversal_order"), table.values<int32_t>("block_map")};
  for (const Table& dimension : table.children("dim_metadata")) {
    const int64_t format = dimension.integer("format");
    if (format != 0 && format != 1) refuse_newer(dimension, "format");
    sparsity.dimensions.push_back({format == 1, dimension.int32("dense_size"),
                                   read_index_vector(dimension.child("array_segments")),
                                   read_index_vector(dimension.child("array_indices"))});
  }
  return sparsity;
}

Tensor read_tensor(const Table& table) {
  Tensor tensor{.name = table.text("name"),
                .type = read_type(table),
                .shape = table.values<int32_t>("shape"),
                .shape_signature = table.values<int32_t>("shape_signature"),
                .buffer = BufferIndex{table.int32("buffer")},
                .is_variable = table.flag("is_variable"),
                .has_rank = table.flag("has_rank"),
                .external_buffer = static_cast<uint32_t>(table.integer("external_buffer"))};
  if (const auto quantization = table.child("quantization")) {
    tensor.quantization = read_quantization(*quantization, tensor.shape);
  }
  if (const auto sparsity = table.child("sparsity")) tensor.sparsity = read_sparsity(*sparsity);
  for (const Table& subtype : table.children("variant_tensors")) {
    tensor.variant_subtypes.push_back(
        {subtype.values<int32_t>("shape"), read_type(subtype), subtype.flag("has_rank")});
  }
  return tensor;
}

OperatorCode read_operator_code(const Table& table) {
  const int32_t code =
      std::max(table.int32("builtin_code"), table.int32("deprecated_builtin_code"));
  if (code < 0) fail(ErrorKind::Malformed, "The model has the operator code ", code);
  return {static_cast<OpCode>(code), table.text("custom_code"), table.int32("version")};
}

std::vector<Signature::Port> read_ports(const Table& signature, std::string_view side) {
  std::vector<Signature::Port> ports;
  for (const Table& port : signature.children(side)) {
    ports.push_back({port.text("name"), TensorIndex{port.int32("tensor_index")}});
  }
  return ports;
}

class ModelReader {
 public:
  explicit ModelReader(const Data& data)
      : data_(data), file_(data, "The model", flat::Unknown::Refuse) {}

  Model read() && {
    const Table root = file_.root(flat::tflite_schema());
    if (root.integer("version") != kFormatVersion) {
      fail(ErrorKind::Unsupported, "The model has format version ", root.integer("version"),
           "; only version ", kFormatVersion, " is read");
    }
    model_.description = root.text("description");
    code_tables_ = root.children("operator_codes");
    for (const Table& code : code_tables_)
      model_.operator_codes.push_back(read_operator_code(code));
    read_subgraphs(root);
    read_buffers(root);
    read_signatures(root);
    read_metadata(root);
    model_.zip = find_zip(data_, file_.end_of_use());
    return std::move(model_);
  }

 private:
  /// A table's bytes: in a vector, or else behind the flatbuffer.
  Data read_bytes(const Table& table, std::string_view vector, std::string_view offset,
                  std::string_view size) {
    const auto position = static_cast<uint64_t>(table.integer(offset));
    Data bytes = table.bytes(vector);
    if (!bytes.empty() || position < kFirstRealOffset) return bytes;
    model_.has_offset_buffers = true;
    return file_.slice(position, static_cast<uint64_t>(table.integer(size)));
  }

  Operator read_operator(const Table& table) {
    const int64_t code_index = table.integer("opcode_index");
    if (code_index >= static_cast<int64_t>(code_tables_.size())) {
      fail(ErrorKind::Malformed, "An op refers to operator code ", code_index,
           ", but the model has ", code_tables_.size());
    }
    if (table.integer("custom_options_format") != 0) refuse_newer(table, "custom_options_format");
    // Read again for each op, so that every copy of a custom op's name counts against the budget.
    OperatorCode code = read_operator_code(code_tables_[code_index]);
    const std::vector<uint8_t> mutating = table.values<uint8_t>("mutating_variable_inputs");
    return {.code = code.code,
            .custom_code = std::move(code.custom_code),
            .version = code.version,
            .inputs = table.values<TensorIndex>("inputs"),
            .outputs = table.values<TensorIndex>("outputs"),
            .intermediates = table.values<TensorIndex>("intermediates"),
            .options = read_options(table),
            .custom_options = read_bytes(table, "custom_options", "large_custom_options_offset",
                                         "large_custom_options_size"),
            .mutating_variable_inputs = {mutating.begin(), mutating.end()},
            .debug_metadata_index = table.int32("debug_metadata_index")};
  }

  void read_subgraphs(const Table& root) {
    const std::vector<Table> tables = root.children("subgraphs");
    uint64_t tensors = 0;
    uint64_t operators = 0;
    for (const Table& table : tables) {
      tensors += table.count("tensors");
      operators += table.count("operators");
    }
    check_counts(tensors, operators);
    for (const Table& table : tables) {
      Subgraph subgraph{.name = table.text("name"),
                        .inputs = table.values<TensorIndex>("inputs"),
                        .outputs = table.values<TensorIndex>("outputs"),
                        .debug_metadata_index = table.int32("debug_metadata_index")};
      subgraph.tensors.reserve(table.count("tensors"));
      for (const Table& tensor : table.children("tensors"))
        subgraph.tensors.add(read_tensor(tensor));
      for (const Table& op : table.children("operators")) subgraph.operators.add(read_operator(op));
      model_.subgraphs.add(std::move(subgraph));
    }
  }

  void read_buffers(const Table& root) {
    model_.buffers.clear();
    for (const Table& buffer : root.children("buffers")) {
      model_.buffers.add(read_bytes(buffer, "data", "offset", "size"));
    }
    if (model_.buffers.empty()) model_.buffers.add(Data());
    for (const Table& group : root.children("external_buffer_groups")) {
      model_.external_buffer_groups.push_back(group.text("name"));
    }
    for (const Table& buffer : root.children("external_buffers")) {
      model_.external_buffers.push_back({static_cast<uint32_t>(buffer.integer("id")),
                                         static_cast<uint32_t>(buffer.integer("group")),
                                         static_cast<uint64_t>(buffer.integer("offset")),
                                         static_cast<uint64_t>(buffer.integer("length")),
                                         buffer.text("packing")});
    }
  }

  void read_signatures(const Table& root) {
    for (const Table& table : root.children("signature_defs")) {
      model_.signatures.push_back({table.text("signature_key"),
                                   SubgraphIndex{table.int32("subgraph_index")},
                                   read_ports(table, "inputs"), read_ports(table, "outputs")});
    }
  }

  void read_metadata(const Table& root) {
    model_.metadata_buffers = root.values<BufferIndex>("metadata_buffer");
    for (const Table& entry : root.children("metadata")) {
      model_.metadata.push_back({entry.text("name"), BufferIndex{entry.int32("buffer")}});
    }
  }

  const Data& data_;
  flat::File file_;
  std::vector<Table> code_tables_;
  Model model_;
};

}  // namespace

Model read_model(const Data& file) {
  require_tflite(file);
  Model model = ModelReader(file).read();
  check_model(model);
  return model;
}

}  // namespace bitpress
