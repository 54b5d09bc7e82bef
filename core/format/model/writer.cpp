#include "core/format/model/writer.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/base/error.h"
#include "core/format/model/compiled_code.h"
#include "core/format/model/file_kind.h"
#include "core/format/model/flat/builder.h"
#include "core/format/model/graph.h"
#include "core/format/model/options_io.h"
#include "core/format/model/zip.h"

namespace bitpress {
namespace {

using flat::Fields;
using flat::Offset;

constexpr int32_t kLargestOldCode = 127;
constexpr uint64_t kSmallestOffsetBufferBytes = 1024;

/// The entry that tells runtimes that the file is longer than its flatbuffer.
constexpr std::string_view kBufferLocation = "buffer_location";
constexpr std::string_view kOutside = "outside flatbuffers";

Fields fields_of(std::string_view table) { return Fields(flat::tflite_schema()[table]); }

/// Numbers the operator codes in use: first those that the model lists, in its order.
class CodeTable {
 public:
  explicit CodeTable(const Model& model) {
    std::vector<const Operator*> operators;
    for (const Subgraph& subgraph : model.subgraphs) {
      for (const Operator& op : subgraph.operators) {
        if (positions_.emplace(key_of(op), -1).second) operators.push_back(&op);
      }
    }
    for (const OperatorCode& code : model.operator_codes) number(key_of(code));
    for (const Operator* op : operators) number(key_of(*op));
  }

  const std::vector<OperatorCode>& codes() const { return codes_; }
  int64_t position_of(const Operator& op) const { return positions_.at(key_of(op)); }

 private:
  using Key = std::tuple<OpCode, std::string_view, int32_t>;

  static Key key_of(const auto& op) { return {op.code, op.custom_code, op.version}; }

  void number(const Key& key) {
    const auto found = positions_.find(key);
    if (found == positions_.end() || found->second >= 0) return;
    found->second = static_cast<int64_t>(codes_.size());
    codes_.push_back({std::get<0>(key), std::string(std::get<1>(key)), std::get<2>(key)});
  }

  std::map<Key, int64_t> positions_;
  std::vector<OperatorCode> codes_;
};

/// The buffers that only empty constants use. A vector in any other empty buffer would turn a
/// tensor that is computed into a constant.
std::set<BufferIndex> buffers_of_empty_constants(const Model& model) {
  std::set<BufferIndex> found;
  std::set<BufferIndex> others{kEmptyBuffer};
  for (const Subgraph& subgraph : model.subgraphs) {
    const auto is_empty_constant = find_empty_constants(subgraph);
    for (const TensorIndex index : subgraph.tensors.indices())
      (is_empty_constant[index] ? found : others).insert(subgraph.tensors[index].buffer);
  }
  std::erase_if(found, [&](BufferIndex buffer) { return others.contains(buffer); });
  return found;
}

class ModelWriter {
 public:
  ModelWriter(const Model& model, bool uses_offsets)
      : model_(model), uses_offsets_(uses_offsets), codes_(model) {}

  Layout lay_out() {
    Fields root = fields_of("Model");
    root.integer("version", kFormatVersion)
        .offset("description", text_if_any(model_.description))
        .offset("operator_codes", each(codes_.codes()))
        .offset("subgraphs", each(model_.subgraphs))
        .offset("buffers", write_buffers())
        .offset("metadata_buffer", vector_if_any(model_.metadata_buffers))
        .offset("metadata", write_metadata())
        .offset("signature_defs", each_if_any(model_.signatures))
        .offset("external_buffer_groups", each_if_any(model_.external_buffer_groups))
        .offset("external_buffers", each_if_any(model_.external_buffers));
    Layout layout = builder_.finish(builder_.table(root), "TFL3");
    if (builder_.inline_bytes() > kFlatbufferBytes && uses_offsets_) {
      fail(ErrorKind::Limit, "Metadata and small buffers pass the ", kFlatbufferBytes,
           " bytes that a flatbuffer can hold");
    }
    if (model_.zip) {
      for (Data& piece : zip_placed_at(*model_.zip, layout.size())) layout.append(std::move(piece));
    }
    return layout;
  }

 private:
  template <class T>
  Offset each(const std::vector<T>& items) {
    std::vector<Offset> tables;
    for (const T& item : items) tables.push_back(write(item));
    return builder_.tables(tables);
  }

  template <class T>
  Offset each_if_any(const std::vector<T>& items) {
    return items.empty() ? Offset{} : each(items);
  }

  template <class T>
  Offset vector_if_any(const std::vector<T>& values) {
    return values.empty() ? Offset{} : builder_.vector(values);
  }

  Offset text_if_any(std::string_view text) {
    return text.empty() ? Offset{} : builder_.text(text);
  }

  bool goes_behind(const Data& data) const {
    return uses_offsets_ && data.size() >= kSmallestOffsetBufferBytes;
  }

  /// Runs of zeros are stored once: in a small model they can outweigh the scales twice over.
  Offset write_zero_points(const std::vector<int64_t>& values) {
    const bool is_shared = values.size() > 1 && std::ranges::count(values, 0) == values.size();
    if (!is_shared) return vector_if_any(values);
    Offset& zeros = zeros_by_count_[values.size()];
    if (zeros == Offset{}) zeros = builder_.vector(values);
    return zeros;
  }

  void write_blocks(const BlockQuantization& blocks, Fields& parameters) {
    const std::string_view table = blocks.axes ? "MultiAxisQuantization" : "BlockwiseQuantization";
    Fields fields = fields_of(table);
    fields.integer("scales", std::to_underlying(blocks.scales))
        .integer("zero_points", std::to_underlying(blocks.zero_points))
        .integer("block_size", blocks.block_size);
    if (blocks.axes) {
      fields.offset("quantized_dimensions", builder_.vector(*blocks.axes));
    } else {
      fields.offset("block_shape", vector_if_any(blocks.block_shape));
    }
    parameters.member("details", table, builder_.table(fields));
  }

  Offset write(const Quantization& quantization) {
    if (quantization == Quantization{}) return {};
    Fields fields = fields_of("QuantizationParameters");
    fields.offset("min", vector_if_any(quantization.min))
        .offset("max", vector_if_any(quantization.max))
        .offset("scale", vector_if_any(quantization.scales))
        .offset("zero_point", write_zero_points(quantization.zero_points))
        .integer("quantized_dimension", quantization.axis);
    if (quantization.blocks) {
      write_blocks(*quantization.blocks, fields);
    } else if (quantization.custom) {
      const Data bytes = Data::copy_of(*quantization.custom);
      fields.member("details", "CustomQuantization",
                    builder_.table(fields_of("CustomQuantization").bytes("custom", bytes)));
    }
    return builder_.table(fields);
  }

  void write_index_vector(const std::optional<Sparsity::IndexVector>& vector, std::string_view name,
                          Fields& dimension) {
    if (!vector) return;
    const std::string_view table = vector->stored_as == TensorType::Uint8    ? "Uint8Vector"
                                   : vector->stored_as == TensorType::Uint16 ? "Uint16Vector"
                                                                             : "Int32Vector";
    const std::vector<int64_t> wide(vector->values.begin(), vector->values.end());
    const Offset values = builder_.integers(wide, flat::tflite_schema()[table]["values"].number);
    dimension.member(name, table, builder_.table(fields_of(table).offset("values", values)));
  }

  Offset write(const Sparsity::Dimension& dimension) {
    Fields fields = fields_of("DimensionMetadata");
    fields.integer("format", dimension.compressed).integer("dense_size", dimension.dense_size);
    write_index_vector(dimension.segments, "array_segments", fields);
    write_index_vector(dimension.indices, "array_indices", fields);
    return builder_.table(fields);
  }

  Offset write(const Sparsity& sparsity) {
    return builder_.table(fields_of("SparsityParameters")
                              .offset("traversal_order", builder_.vector(sparsity.traversal_order))
                              .offset("block_map", vector_if_any(sparsity.block_map))
                              .offset("dim_metadata", each(sparsity.dimensions)));
  }

  Offset write(const VariantSubtype& subtype) {
    return builder_.table(fields_of("VariantSubType")
                              .offset("shape", builder_.vector(subtype.shape))
                              .integer("type", std::to_underlying(subtype.type))
                              .integer("has_rank", subtype.has_rank));
  }

  Offset write(const Tensor& tensor) {
    return builder_.table(
        fields_of("Tensor")
            .offset("shape", builder_.vector(tensor.shape))
            .integer("type", std::to_underlying(tensor.type))
            .integer("buffer", std::to_underlying(tensor.buffer))
            .offset("name", text_if_any(tensor.name))
            .offset("quantization", write(tensor.quantization))
            .integer("is_variable", tensor.is_variable)
            .offset("sparsity", tensor.sparsity ? write(*tensor.sparsity) : Offset{})
            .offset("shape_signature", vector_if_any(tensor.shape_signature))
            .integer("has_rank", tensor.has_rank)
            .offset("variant_tensors", each_if_any(tensor.variant_subtypes))
            .integer("external_buffer", tensor.external_buffer));
  }

  Offset write(const Operator& op) {
    const std::vector<uint8_t> mutating(op.mutating_variable_inputs.begin(),
                                        op.mutating_variable_inputs.end());
    Fields fields = fields_of("Operator");
    fields.integer("opcode_index", codes_.position_of(op))
        .offset("inputs", builder_.vector(op.inputs))
        .offset("outputs", builder_.vector(op.outputs))
        .offset("mutating_variable_inputs", vector_if_any(mutating))
        .offset("intermediates", vector_if_any(op.intermediates))
        .integer("debug_metadata_index", op.debug_metadata_index);
    write_options(op.options, builder_, fields);
    if (goes_behind(op.custom_options)) {
      fields.bytes_behind("large_custom_options_offset", op.custom_options)
          .integer("large_custom_options_size", static_cast<int64_t>(op.custom_options.size()));
    } else {
      fields.bytes("custom_options", op.custom_options);
    }
    return builder_.table(fields);
  }

  Offset write(const Subgraph& subgraph) {
    return builder_.table(fields_of("SubGraph")
                              .offset("tensors", each(subgraph.tensors))
                              .offset("inputs", builder_.vector(subgraph.inputs))
                              .offset("outputs", builder_.vector(subgraph.outputs))
                              .offset("operators", each(subgraph.operators))
                              .offset("name", text_if_any(subgraph.name))
                              .integer("debug_metadata_index", subgraph.debug_metadata_index));
  }

  Offset write(const OperatorCode& code) {
    const int32_t number = std::to_underlying(code.code);
    return builder_.table(fields_of("OperatorCode")
                              .integer("deprecated_builtin_code", std::min(number, kLargestOldCode))
                              .offset("custom_code", text_if_any(code.custom_code))
                              .integer("version", code.version)
                              .integer("builtin_code", number));
  }

  Offset write(const Signature::Port& port) {
    return builder_.table(fields_of("TensorMap")
                              .offset("name", builder_.text(port.alias))
                              .integer("tensor_index", std::to_underlying(port.tensor)));
  }

  Offset write(const Signature& signature) {
    return builder_.table(fields_of("SignatureDef")
                              .offset("inputs", each(signature.inputs))
                              .offset("outputs", each(signature.outputs))
                              .offset("signature_key", builder_.text(signature.key))
                              .integer("subgraph_index", std::to_underlying(signature.subgraph)));
  }

  Offset write(const Metadata& entry) {
    return builder_.table(fields_of("Metadata")
                              .offset("name", builder_.text(entry.name))
                              .integer("buffer", std::to_underlying(entry.buffer)));
  }

  Offset write(const std::string& external_group) {
    return builder_.table(
        fields_of("ExternalBufferGroup").offset("name", builder_.text(external_group)));
  }

  Offset write(const ExternalBuffer& buffer) {
    return builder_.table(fields_of("ExternalBuffer")
                              .integer("id", buffer.id)
                              .integer("group", buffer.group)
                              .integer("offset", static_cast<int64_t>(buffer.offset))
                              .integer("length", static_cast<int64_t>(buffer.length))
                              .offset("packing", text_if_any(buffer.packing)));
  }

  Offset write_buffer(const Data& data, bool is_behind) {
    Fields fields = fields_of("Buffer");
    if (is_behind) {
      fields.bytes_behind("offset", data).integer("size", static_cast<int64_t>(data.size()));
    } else {
      fields.bytes("data", data);
    }
    return builder_.table(fields);
  }

  Offset write_buffers() {
    // Runtimes look for metadata only inside the flatbuffer.
    IndexedVector<BufferIndex, bool> is_metadata(model_.buffers.size());
    for (const Metadata& entry : model_.metadata) {
      if (is_metadata.contains(entry.buffer)) is_metadata[entry.buffer] = true;
    }
    const std::set<BufferIndex> of_empty_constants = buffers_of_empty_constants(model_);
    std::vector<Offset> tables;
    for (const BufferIndex index : model_.buffers.indices()) {
      const Data& data = model_.buffers[index];
      if (data.empty() && of_empty_constants.contains(index)) {
        const Offset no_bytes = builder_.vector(std::vector<uint8_t>());
        tables.push_back(builder_.table(fields_of("Buffer").offset("data", no_bytes)));
        continue;
      }
      tables.push_back(write_buffer(data, goes_behind(data) && !is_metadata[index]));
    }
    if (uses_offsets_) tables.push_back(write_buffer(Data::copy_of(bytes_of(kOutside)), false));
    return builder_.tables(tables);
  }

  Offset write_metadata() {
    std::vector<Metadata> entries = model_.metadata;
    std::erase_if(entries, [](const Metadata& entry) { return entry.name == kBufferLocation; });
    if (uses_offsets_) {
      entries.push_back(
          {std::string(kBufferLocation), BufferIndex{static_cast<int32_t>(model_.buffers.size())}});
    }
    return each_if_any(entries);
  }

  const Model& model_;
  bool uses_offsets_;
  CodeTable codes_;
  flat::Builder builder_;
  std::map<size_t, Offset> zeros_by_count_;
};

}  // namespace

Data serialize(const Model& model, uint64_t inline_limit_bytes) {
  if (const auto op = find_compiled_code(model)) {
    fail(ErrorKind::Unsupported, "The model was compiled for an NPU: ", describe(model, *op),
         " refers to code behind the model, which a rewritten file would lose. Start from the "
         "model that it was compiled from, and compile the result.");
  }
  Layout layout = ModelWriter(model, false).lay_out();
  if (layout.size() >= std::min(inline_limit_bytes, kFlatbufferBytes)) {
    layout = ModelWriter(model, true).lay_out();
  }
  return Data(std::make_shared<Layout>(std::move(layout)));
}

}  // namespace bitpress
