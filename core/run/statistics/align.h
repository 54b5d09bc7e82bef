#pragma once

// Giving tensors that cross signatures or runs, such as a KV cache, one range and so one scale.

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/format/model/model.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {

/// A signature's input or output, or both where they share the alias.
struct PortName {
  std::string signature;
  std::string alias;
  bool operator==(const PortName&) const = default;
};

/// The tensors behind the ports. An output brings along the chain of same-as-input ops that leads
/// to it, since the tensor at its start decides the scale. Unknown names are
/// ErrorKind::BadArgument.
std::vector<TensorRef> tensors_behind(const Model& model, std::span<const PortName> ports);

/// Pins the tensors to the union of their ranges, and returns it.
Range align_ranges(const Model& model, std::span<const TensorRef> tensors, Statistics& statistics);

void pin_ranges(const Model& model, std::span<const TensorRef> tensors, Range range,
                Statistics& statistics);

/// A state output and the input that takes it back.
using LinkedPair = std::pair<TensorRef, TensorRef>;

/// The sets of float ports that should share a range: those of equal alias and shape, and, if
/// given, linked pairs. Sets that share a tensor are joined.
std::vector<std::vector<PortName>> suggest_alignments(const Model& model,
                                                      std::span<const LinkedPair> links);

/// Aligns each linked pair, and with `across_signatures` each suggested set, unless none of its
/// tensors was calibrated.
void align_automatically(const Model& model, std::span<const LinkedPair> links,
                         bool across_signatures, Statistics& statistics);

}  // namespace bitpress
