#include "core/format/lut/stored.h"

#include <algorithm>

#include "core/format/lut/forms.h"
#include "core/format/model/check.h"
#include "core/format/model/edit.h"

namespace bitpress {

bool is_decode_op(const Operator& op) {
  return op.code == OpCode::Custom && op.custom_code == kDecodeOpName;
}

bool is_compressed(const Model& model) {
  return find_metadata(model, kCompressionMetadataName) != nullptr ||
         std::ranges::any_of(model.subgraphs, [](const Subgraph& subgraph) {
           return std::ranges::any_of(subgraph.operators, is_decode_op);
         });
}

std::vector<CompressedTensor> find_compressed(const Model& model) {
  std::vector<CompressedTensor> found = read_lut_metadata(model);
  for (CompressedTensor& tensor : read_decode_ops(model)) found.push_back(std::move(tensor));
  return found;
}

std::vector<uint8_t> indices_of(const Model& model, const CompressedTensor& compressed) {
  return naming_tensor(model, compressed.tensor, [&] { return unpack_indices(compressed.lut); });
}

std::vector<Warning> decompress(Model& model) {
  if (!is_compressed(model)) return {};
  // Tensors decoded from the same bytes share one buffer again.
  std::map<std::pair<TensorRef, BufferIndex>, TensorRef> decoded;
  for (const CompressedTensor& compressed : find_compressed(model)) {
    const TensorRef ref = compressed.tensor;
    const TensorRef twin =
        decoded.try_emplace({{ref.subgraph, compressed.indices}, compressed.value_buffer}, ref)
            .first->second;
    if (twin != ref && model[twin].type == model[ref].type &&
        model[twin].shape == model[ref].shape) {
      model[ref].buffer = model[twin].buffer;
    } else {
      model[ref].buffer =
          model.buffers.add(naming_tensor(model, ref, [&] { return decode(compressed.lut); }));
    }
  }
  bool is_renumbered = false;
  for (Subgraph& subgraph : model.subgraphs)
    is_renumbered |= std::erase_if(subgraph.operators, is_decode_op) > 0;
  remove_metadata(model, kCompressionMetadataName);
  // While that entry was there, no constant had to fill its shape.
  check_model(model);
  for (const auto& moves : compact(model)) is_renumbered |= std::ranges::contains(moves, kNoTensor);
  return is_renumbered ? drop_stale_metadata(model) : std::vector<Warning>();
}

void empty_unused_buffers(Model& model) {
  IndexedVector<BufferIndex, bool> used(model.buffers.size());
  for (const Subgraph& subgraph : model.subgraphs) {
    for (const Tensor& tensor : subgraph.tensors) used[tensor.buffer] = true;
  }
  for (const Metadata& entry : model.metadata) used[entry.buffer] = true;
  for (const BufferIndex buffer : model.metadata_buffers) used[buffer] = true;
  for (const CompressedTensor& entry : read_lut_metadata(model)) used[entry.value_buffer] = true;
  for (const BufferIndex buffer : model.buffers.indices()) {
    if (!used[buffer]) model.buffers[buffer] = {};
  }
}

void store_compressed(Model& model, const LutsByTensor& luts, LutForm form) {
  if (form == LutForm::DecodeOp) {
    write_decode_ops(model, luts);
  } else {
    write_lut_metadata(model, luts);
  }
  empty_unused_buffers(model);
}

}  // namespace bitpress
