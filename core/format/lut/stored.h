#pragma once

// The two forms in which a model holds look-up tables.

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/format/lut/lut.h"

namespace bitpress {

inline constexpr std::string_view kDecodeOpName = "TFLM_DECODE";
inline constexpr std::string_view kCompressionMetadataName = "COMPRESSION_METADATA";

enum class LutForm : uint8_t { DecodeOp, Metadata };

struct CompressedTensor {
  LutForm form = LutForm::DecodeOp;
  TensorRef tensor;  ///< The one that ops read, with the real shape, type and scales.
  TensorIndex
      indices{};  ///< The one whose buffer holds the indices; the same in the metadata form.
  BufferIndex value_buffer{};
  Lut lut;
};

using LutsByTensor = std::map<TensorRef, Lut>;

bool is_decode_op(const Operator& op);
bool is_compressed(const Model& model);

/// Checks the descriptions and sizes, but not each index.
std::vector<CompressedTensor> find_compressed(const Model& model);

/// One index an element; one past its table is refused.
std::vector<uint8_t> indices_of(const Model& model, const CompressedTensor& compressed);

/// Restores plain constants. Does nothing to a model that has no others. Where that removes ops or
/// tensors, metadata that describes them by index goes too, with a warning each.
std::vector<Warning> decompress(Model& model);

/// Stands in for `compact`, which would renumber what the metadata form refers to.
void empty_unused_buffers(Model& model);

/// Replaces the constants by their tables. Precondition: the model is not compressed, and in the
/// metadata form all tensors are in the main subgraph.
void store_compressed(Model& model, const LutsByTensor& luts, LutForm form);

}  // namespace bitpress
