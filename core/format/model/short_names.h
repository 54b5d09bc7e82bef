#pragma once

// Names for people. Converters spell out every class and fused op in a tensor's name, which then
// runs to hundreds of characters and begins like all the others.

#include <string>
#include <string_view>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

/// A short name as it is; of a long one, its place in the network: "blocks.0.attn.qkv;1". Where
/// that leaves out more than class names, "~" and a checksum of the whole follow. It depends on
/// nothing but `name`, so a tensor keeps it through quantization.
std::string short_name(std::string_view name);

/// The same, set off for a message.
std::string quoted_name(std::string_view name);

/// The `short_name` of every tensor, with "#2", "#3" and so on after one that is already taken.
class ShortNames {
 public:
  explicit ShortNames(const Model& model);
  const std::string& operator[](TensorRef ref) const { return names_[ref.subgraph][ref.tensor]; }

 private:
  IndexedVector<SubgraphIndex, IndexedVector<TensorIndex, std::string>> names_;
};

}  // namespace bitpress
