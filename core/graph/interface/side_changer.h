#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/format/model/edit.h"

namespace bitpress {

enum class PortSide : uint8_t { Input, Output };

/// How a port's real numbers are stored. Only `type` counts for float32.
struct PortEncoding {
  TensorType type = TensorType::Float32;
  float scale = 0;
  int64_t zero_point = 0;
  bool operator==(const PortEncoding&) const = default;
};

bool is_port_type(TensorType type);

/// Nothing for a tensor that holds no real numbers, or has more than one scale.
std::optional<PortEncoding> port_encoding(const Tensor& tensor);

/// The same real values as `type`, where that changes none of them.
std::optional<PortEncoding> retyped(const PortEncoding& encoding, TensorType type);

/// Edits one side of one subgraph. Its operators are in order again after `finish`.
class SideChanger {
 public:
  SideChanger(Model& model, SubgraphIndex index, PortSide side, NameSet& names);

  /// The ports that hold real numbers, each once.
  std::vector<TensorIndex> ports() const;

  /// The encoding that the model computes with at the port: behind a conversion, if there is one.
  /// Of several, the widest that `type` can stand for.
  PortEncoding inner_encoding(TensorIndex port, TensorType type) const;

  void change(TensorIndex port, const PortEncoding& wanted);

  void finish();

 private:
  TensorIndex inner_of(OpIndex op) const;

  bool is_end(TensorIndex tensor) const;

  /// An input's readers, or an output's writer.
  std::vector<OpIndex> ops_at(TensorIndex port) const;

  bool converts(OpIndex op) const;

  /// Whether only conversions see the port's type, and each could convert to or from `wanted`.
  bool can_rewire(TensorIndex port, const PortEncoding& wanted) const;

  void encode(TensorIndex index, const PortEncoding& encoding);

  /// Makes the op convert between whatever its two tensors now hold.
  void refit(Operator& op) const;

  /// The port takes its new encoding. Conversions that this makes idle go, and the others adapt.
  void rewire(TensorIndex port, const PortEncoding& wanted, const std::vector<OpIndex>& ops);

  /// Every op that wrote or read `inner` does so with `port` from now on.
  void merge(TensorIndex inner, TensorIndex port);

  /// A new tensor takes over the port's place and name, with a conversion between the two.
  void wrap(TensorIndex port, const PortEncoding& wanted);

  Model& model_;
  SubgraphIndex index_;
  Subgraph& subgraph_;
  PortSide side_;
  NameSet& names_;
  Connections connections_;
  IndexedVector<OpIndex, bool> is_removed_;
  std::vector<Operator> added_;
};

}  // namespace bitpress
