#pragma once

// A .tflite file as plain data. Copying a Model copies no weights.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/data.h"
#include "core/base/indexed_vector.h"
#include "core/format/model/op_code.h"
#include "core/format/model/options.h"
#include "core/format/model/shape.h"
#include "core/format/model/tensor_type.h"

namespace bitpress {

enum class TensorIndex : int32_t {};
enum class OpIndex : int32_t {};
enum class BufferIndex : int32_t {};
enum class SubgraphIndex : int32_t {};

/// An optional input that is left out.
inline constexpr TensorIndex kNoTensor{-1};
inline constexpr BufferIndex kEmptyBuffer{0};
inline constexpr SubgraphIndex kMainSubgraph{0};

struct TensorRef {
  SubgraphIndex subgraph{};
  TensorIndex tensor{};
  auto operator<=>(const TensorRef&) const = default;
};

struct OpRef {
  SubgraphIndex subgraph{};
  OpIndex op{};
  auto operator<=>(const OpRef&) const = default;
};

/// Scales and zero points that are tensors themselves, though no operator lists them.
struct BlockQuantization {
  TensorIndex scales = kNoTensor;
  TensorIndex zero_points = kNoTensor;
  int32_t block_size = 0;
  /// Set for the format's MultiAxisQuantization. Otherwise blocks run along the last axis.
  std::optional<std::vector<int32_t>> axes;
  Shape block_shape;  ///< Where not empty, a block's extent along every axis.
  bool operator==(const BlockQuantization&) const = default;
};

struct Quantization {
  std::vector<float> scales;         ///< Empty when not quantized, or quantized in blocks.
  std::vector<int64_t> zero_points;  ///< As many as `scales`.
  int32_t axis = 0;
  std::vector<float> min;
  std::vector<float> max;
  std::optional<BlockQuantization> blocks;
  std::optional<std::vector<uint8_t>> custom;

  bool is_quantized() const { return !scales.empty() || blocks || custom; }
  bool operator==(const Quantization&) const = default;
};

struct Sparsity {
  struct IndexVector {
    TensorType stored_as = TensorType::Int32;
    std::vector<int32_t> values;
  };
  struct Dimension {
    bool compressed = false;
    int32_t dense_size = 0;
    std::optional<IndexVector> segments;
    std::optional<IndexVector> indices;
  };

  std::vector<int32_t> traversal_order;
  std::vector<int32_t> block_map;
  std::vector<Dimension> dimensions;
};

struct VariantSubtype {
  Shape shape;
  TensorType type = TensorType::Float32;
  bool has_rank = false;
};

struct Tensor {
  std::string name;
  TensorType type = TensorType::Float32;
  Shape shape;
  Shape shape_signature;  ///< -1 marks a dynamic extent. Empty when all are fixed.
  BufferIndex buffer = kEmptyBuffer;
  Quantization quantization;
  bool is_variable = false;
  bool has_rank = false;
  std::optional<Sparsity> sparsity;
  std::vector<VariantSubtype> variant_subtypes;
  uint32_t external_buffer = 0;  ///< Not 0: a constant whose bytes are in another file.
};

struct Operator {
  OpCode code = OpCode::Add;
  std::string custom_code;
  int32_t version = 1;
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
  std::vector<TensorIndex> intermediates;
  Options options;
  Data custom_options;
  std::vector<bool> mutating_variable_inputs;
  int32_t debug_metadata_index = -1;

  /// kNoTensor also where the list is shorter, which is the other way to leave an input out.
  TensorIndex input(size_t position) const {
    return position < inputs.size() ? inputs[position] : kNoTensor;
  }
  std::string name() const { return code == OpCode::Custom ? custom_code : name_of(code); }
};

struct Subgraph {
  std::string name;
  IndexedVector<TensorIndex, Tensor> tensors;
  IndexedVector<OpIndex, Operator> operators;  ///< In run order.
  std::vector<TensorIndex> inputs;
  std::vector<TensorIndex> outputs;
  int32_t debug_metadata_index = -1;
};

struct Signature {
  struct Port {
    std::string alias;
    TensorIndex tensor{};
  };

  std::string key;
  SubgraphIndex subgraph{};
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct Metadata {
  std::string name;
  BufferIndex buffer{};
};

/// A row of the file's operator code table.
struct OperatorCode {
  OpCode code = OpCode::Add;
  std::string custom_code;
  int32_t version = 1;
  bool operator==(const OperatorCode&) const = default;
};

struct ExternalBuffer {
  uint32_t id = 0;
  uint32_t group = 0;
  uint64_t offset = 0;
  uint64_t length = 0;
  std::string packing;
};

/// The ZIP of labels or vocabularies at the end of a file, whose offsets count from `file_offset`.
struct AppendedZip {
  Data data;
  uint64_t file_offset = 0;
};

struct Model {
  std::string description;
  IndexedVector<SubgraphIndex, Subgraph> subgraphs;
  IndexedVector<BufferIndex, Data> buffers = {Data()};
  std::vector<Signature> signatures;
  std::vector<Metadata> metadata;
  std::vector<BufferIndex> metadata_buffers;
  /// As the file listed them. The writer derives its table from the operators, in this order.
  std::vector<OperatorCode> operator_codes;
  std::vector<std::string> external_buffer_groups;
  std::vector<ExternalBuffer> external_buffers;
  std::optional<AppendedZip> zip;
  bool has_offset_buffers = false;  ///< The file it was read from held bytes behind its flatbuffer.

  Tensor& operator[](TensorRef ref) { return subgraphs[ref.subgraph].tensors[ref.tensor]; }
  const Tensor& operator[](TensorRef ref) const {
    return subgraphs[ref.subgraph].tensors[ref.tensor];
  }
  Operator& operator[](OpRef ref) { return subgraphs[ref.subgraph].operators[ref.op]; }
  const Operator& operator[](OpRef ref) const { return subgraphs[ref.subgraph].operators[ref.op]; }

  const Data& data_of(const Tensor& tensor) const { return buffers[tensor.buffer]; }

  /// Whether the tensor's bytes are in this file.
  bool is_constant(const Tensor& tensor) const { return !data_of(tensor).empty(); }
};

}  // namespace bitpress
