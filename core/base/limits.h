#pragma once

#include <cstdint>

/// Input past one of these is refused at once with ErrorKind::Limit. docs/limits.md lists them.
namespace bitpress::limits {

inline constexpr uint64_t kFileBytes = uint64_t{1} << 36;
inline constexpr int kTensors = 1'000'000;
inline constexpr int kOperators = 1'000'000;
inline constexpr int kRank = 8;
inline constexpr int64_t kTensorElements = int64_t{1} << 33;

/// One block of memory: a tensor that the interpreter holds, or a constant loaded whole.
inline constexpr int64_t kAllocationBytes = (int64_t{1} << 31) - 1024;

/// Subgraphs calling subgraphs, and nesting in JSON and regular expressions.
inline constexpr int kNestingDepth = 64;

/// Loop tests and subgraph calls, summed over one inference.
inline constexpr int64_t kLoopIterations = 1'000'000;

}  // namespace bitpress::limits
