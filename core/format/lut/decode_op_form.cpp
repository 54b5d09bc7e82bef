// A TFLM_DECODE op takes (indices, ancillary) pairs of constants and gives one tensor for each.
// The ancillary tensor holds a header and then the tables.

#include <algorithm>
#include <array>
#include <utility>

#include "core/format/lut/forms.h"

namespace bitpress {
namespace {

struct Header {
  uint8_t method = 0;  ///< 0 for tables, 1 for Huffman codes, 2 for pruning.
  uint8_t version = 1;
  std::array<uint8_t, 2> reserved{};
  uint8_t lut_version = 1;
  uint8_t axis_and_bits =
      0;  ///< The tables' axis in the high four bits, the width in the low three.
  uint8_t stride = 0;
  std::array<uint8_t, 9> unused{};
};
static_assert(sizeof(Header) == 16);

constexpr int kSingleTableAxis = 15;
constexpr int kIndexBitsMask = 7;

Header read_header(const Data& ancillary) {
  Header header;
  if (ancillary.size() < sizeof header) fail(ErrorKind::Malformed, "its header is cut short");
  ancillary.read(0, {reinterpret_cast<uint8_t*>(&header), sizeof header});
  if (header.method != 0) {
    const char* method = header.method == 1   ? "Huffman codes"
                         : header.method == 2 ? "pruning"
                                              : "a custom method";
    fail(ErrorKind::Unsupported, "it uses ", method, ", and Bitpress reads only look-up tables");
  }
  if (header.version != 1 || header.lut_version != 1) {
    fail(ErrorKind::Unsupported, "its header has versions ", header.version, " and ",
         header.lut_version, ", and Bitpress reads 1");
  }
  return header;
}

/// Older writers leave the axis field 0 and mean the axis of the scales, or a single table.
std::optional<int> table_axis(const Header& header, const Tensor& decoded, uint64_t table_bytes) {
  const int field = header.axis_and_bits >> 4;
  if (field == kSingleTableAxis) return std::nullopt;
  if (field != 0) return field;
  const auto fills_tables = [&](std::optional<int> axis) {
    const int64_t entries = int64_t{header.stride} * TableLayout(decoded.shape, axis).tables();
    return storage_bytes(decoded.type, entries) == table_bytes;
  };
  const std::optional<int> implied = runtime_table_axis(decoded);
  return !fills_tables(implied) && !decoded.shape.empty() && fills_tables(0) ? 0 : implied;
}

CompressedTensor read_pair(const Model& model, TensorRef decoded, TensorIndex indices,
                           TensorIndex ancillary) {
  if (indices == kNoTensor || ancillary == kNoTensor)
    fail(ErrorKind::Malformed, "an input is missing");
  const auto& tensors = model.subgraphs[decoded.subgraph].tensors;
  const Data& described = model.data_of(tensors[ancillary]);
  const Header header = read_header(described);
  const Data tables = described.slice(sizeof header, described.size() - sizeof header);
  const Lut lut{.type = model[decoded].type,
                .shape = model[decoded].shape,
                .axis = table_axis(header, model[decoded], tables.size()),
                .index_bits = header.axis_and_bits & kIndexBitsMask,
                .stride = header.stride,
                .tables = tables,
                .indices = model.data_of(tensors[indices])};
  check_sizes(lut);
  return {LutForm::DecodeOp, decoded, indices, tensors[ancillary].buffer, lut};
}

Data ancillary_bytes(const Lut& lut) {
  const Header header{.axis_and_bits = static_cast<uint8_t>(
                          lut.axis.value_or(kSingleTableAxis) << 4 | lut.index_bits),
                      .stride = static_cast<uint8_t>(lut.stride)};
  MemorySink sink;
  sink.write({reinterpret_cast<const uint8_t*>(&header), sizeof header});
  lut.tables.write_to(sink);
  return Data::copy_of(sink.bytes);
}

/// A decoded tensor lasts for one op only, so each reader gets a TFLM_DECODE of its own.
class DecodeInserter {
 public:
  DecodeInserter(Model& model, SubgraphIndex subgraph, const LutsByTensor& luts)
      : model_(model), index_(subgraph), subgraph_(model.subgraphs[subgraph]), luts_(luts) {}

  void run() {
    for (Operator& op : std::exchange(subgraph_.operators, {})) {
      decode_for(op.inputs);
      subgraph_.operators.push_back(std::move(op));
    }
  }

 private:
  struct Pair {
    TensorIndex indices;
    TensorIndex ancillary;
  };

  void decode_for(std::vector<TensorIndex>& inputs) {
    Operator decode{.code = OpCode::Custom, .custom_code = std::string(kDecodeOpName)};
    for (TensorIndex& input : inputs) {
      const auto lut = luts_.find({index_, input});
      if (lut == luts_.end()) continue;
      const TensorIndex constant = input;
      if (pairs_.contains(constant)) {
        input = add_copy(constant);
      } else {
        pairs_[constant] = add_pair(constant, lut->second);
      }
      decode.inputs.push_back(pairs_[constant].indices);
      decode.inputs.push_back(pairs_[constant].ancillary);
      decode.outputs.push_back(input);
    }
    if (!decode.outputs.empty()) subgraph_.operators.push_back(std::move(decode));
  }

  TensorIndex add_copy(TensorIndex decoded) {
    Tensor copy = subgraph_.tensors[decoded];
    copy.name += concat("_", subgraph_.tensors.size());
    return subgraph_.tensors.add(std::move(copy));
  }

  Pair add_pair(TensorIndex constant, const Lut& lut) {
    Tensor& decoded = subgraph_.tensors[constant];
    decoded.buffer = kEmptyBuffer;
    // The runtime refuses a single scale that names another axis.
    if (!lut.axis) decoded.quantization.axis = 0;
    // Names cost flash, so these do not repeat the constant's, which is often long.
    const std::string name = concat("lut_", index_, "_", constant);
    const TensorIndex indices = add_bytes(name + "_indices", lut.indices);
    return {indices, add_bytes(name + "_tables", ancillary_bytes(lut))};
  }

  TensorIndex add_bytes(std::string name, const Data& bytes) {
    return subgraph_.tensors.add({.name = std::move(name),
                                  .type = TensorType::Uint8,
                                  .shape = {static_cast<int32_t>(bytes.size())},
                                  .buffer = model_.buffers.add(bytes)});
  }

  Model& model_;
  SubgraphIndex index_;
  Subgraph& subgraph_;
  const LutsByTensor& luts_;
  std::map<TensorIndex, Pair> pairs_;
};

}  // namespace

std::vector<CompressedTensor> read_decode_ops(const Model& model) {
  std::vector<CompressedTensor> found;
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    for (const Operator& op : model.subgraphs[subgraph].operators) {
      if (!is_decode_op(op)) continue;
      if (op.inputs.size() != 2 * op.outputs.size() ||
          std::ranges::contains(op.outputs, kNoTensor)) {
        fail(ErrorKind::Malformed, "A ", kDecodeOpName, " op has ", op.inputs.size(),
             " inputs and ", op.outputs.size(), " outputs; it needs two inputs for each output");
      }
      for (size_t pair = 0; pair < op.outputs.size(); ++pair) {
        const TensorRef decoded{subgraph, op.outputs[pair]};
        found.push_back(naming_tensor(model, decoded, [&] {
          return read_pair(model, decoded, op.inputs[2 * pair], op.inputs[2 * pair + 1]);
        }));
      }
    }
  }
  return found;
}

void write_decode_ops(Model& model, const LutsByTensor& luts) {
  for (const SubgraphIndex subgraph : model.subgraphs.indices()) {
    DecodeInserter(model, subgraph, luts).run();
  }
}

}  // namespace bitpress
