// In the older form a tensor keeps its shape and type while its buffer holds the indices, and a
// metadata entry names the buffer with its tables.

#include <set>

#include "core/format/lut/forms.h"
#include "lut_metadata_generated.h"

namespace bitpress {
namespace {

template <class... Parts>
[[noreturn]] void refuse_metadata(const Parts&... parts) {
  fail(ErrorKind::Malformed, "The model's ", kCompressionMetadataName, " ", parts...);
}

CompressedTensor read_entry(const Model& model, SubgraphIndex subgraph,
                            const lut_metadata::Entry& entry) {
  const TensorRef ref{subgraph, TensorIndex{entry.tensor()}};
  const auto values = static_cast<BufferIndex>(entry.value_buffer());
  if (!model.subgraphs.contains(subgraph) ||
      !model.subgraphs[subgraph].tensors.contains(ref.tensor)) {
    refuse_metadata("names tensor ", ref.tensor, " of subgraph ", subgraph,
                    ", which does not exist");
  }
  if (!model.buffers.contains(values)) {
    refuse_metadata("names value buffer ", entry.value_buffer(), ", but there are ",
                    model.buffers.size(), " buffers");
  }
  return naming_tensor(model, ref, [&] {
    const Tensor& tensor = model[ref];
    Lut lut{.type = tensor.type,
            .shape = tensor.shape,
            .axis = runtime_table_axis(tensor),
            .index_bits = entry.index_bitwidth(),
            .tables = model.buffers[values],
            .indices = model.data_of(tensor)};
    if (can_hold_tables(lut.type)) {
      lut.stride = static_cast<size_t>(lut.tables.size() / storage_bytes(lut.type, 1) /
                                       lut.layout().tables());
    }
    check_sizes(lut);
    return CompressedTensor{LutForm::Metadata, ref, ref.tensor, values, lut};
  });
}

void read_root(const Model& model, const Memory& bytes, std::vector<CompressedTensor>& found) {
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  if (!lut_metadata::VerifyRootBuffer(verifier))
    refuse_metadata("is damaged: it is not a valid FlatBuffer");
  const lut_metadata::Root& root = *lut_metadata::GetRoot(bytes.data());
  if (root.schema_version() > 1) {
    fail(ErrorKind::Unsupported, "The model's ", kCompressionMetadataName, " has version ",
         root.schema_version(), ", and Bitpress reads 1");
  }
  if (root.subgraphs() == nullptr || root.subgraphs()->empty())
    refuse_metadata("lists no subgraphs");
  int32_t subgraph = 0;
  for (const auto* listed : *root.subgraphs()) {
    if (listed->entries() == nullptr || listed->entries()->empty()) {
      refuse_metadata("lists no tensors for subgraph ", subgraph);
    }
    for (const auto* entry : *listed->entries()) {
      found.push_back(read_entry(model, SubgraphIndex{subgraph}, *entry));
    }
    ++subgraph;
  }
}

}  // namespace

std::vector<CompressedTensor> read_lut_metadata(const Model& model) {
  std::vector<CompressedTensor> found;
  for (const Metadata& entry : model.metadata) {
    if (entry.name == kCompressionMetadataName)
      read_root(model, *model.buffers[entry.buffer].load(), found);
  }
  std::set<TensorRef> seen;
  for (const CompressedTensor& compressed : found) {
    if (!seen.insert(compressed.tensor).second)
      refuse_metadata("lists tensor ", compressed.tensor.tensor, " twice");
  }
  return found;
}

void write_lut_metadata(Model& model, const LutsByTensor& luts) {
  flatbuffers::FlatBufferBuilder builder;
  std::vector<flatbuffers::Offset<lut_metadata::Entry>> entries;
  for (const auto& [ref, lut] : luts) {
    model[ref].buffer = model.buffers.add(lut.indices);
    const BufferIndex values = model.buffers.add(lut.tables);
    entries.push_back(lut_metadata::CreateEntry(builder, static_cast<int32_t>(ref.tensor),
                                                static_cast<uint32_t>(values),
                                                static_cast<uint8_t>(lut.index_bits)));
  }
  const std::vector subgraphs{lut_metadata::CreateSubgraphEntriesDirect(builder, &entries)};
  builder.Finish(lut_metadata::CreateRootDirect(builder, 1, &subgraphs));
  const Data bytes = Data::copy_of({builder.GetBufferPointer(), builder.GetSize()});
  model.metadata.push_back({std::string(kCompressionMetadataName), model.buffers.add(bytes)});
}

}  // namespace bitpress
