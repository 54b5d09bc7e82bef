#include "core/graph/firmware/strip.h"

#include "core/format/lut/stored.h"
#include "core/format/model/edit.h"

namespace bitpress {
namespace {

bool is_read_on_device(const Metadata& entry) {
  return entry.name == kCompressionMetadataName || entry.name == "OfflineMemoryAllocation";
}

void strip_tensor(Tensor& tensor) {
  tensor.name.clear();
  tensor.shape_signature.clear();
  tensor.quantization.min.clear();
  tensor.quantization.max.clear();
}

}  // namespace

void strip_for_device(Model& model) {
  model.description.clear();
  model.signatures.clear();
  model.zip.reset();
  model.metadata_buffers.clear();
  std::erase_if(model.metadata, [](const Metadata& entry) { return !is_read_on_device(entry); });
  for (Subgraph& subgraph : model.subgraphs) {
    subgraph.name.clear();
    subgraph.debug_metadata_index = -1;
    for (Tensor& tensor : subgraph.tensors) strip_tensor(tensor);
    for (Operator& op : subgraph.operators) op.debug_metadata_index = -1;
  }
  if (model.metadata.empty()) {
    compact(model);
  } else {
    empty_unused_buffers(model);
  }
}

}  // namespace bitpress
