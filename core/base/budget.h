#pragma once

// How a job divides the engine's heap. The shares that decide how many samples take part are the
// same on every machine, so that the results are too.

#include <algorithm>
#include <cstdint>

namespace bitpress::budget {

inline constexpr uint64_t kHeapBytes = uint64_t{4} << 30;

/// For one run of a model: its constants and its activations.
inline constexpr uint64_t kRunBytes = uint64_t{1536} << 20;

/// For the activations that fitting holds, of all samples or else of all windows of text.
inline constexpr uint64_t kSampleActivationBytes = uint64_t{640} << 20;
inline constexpr uint64_t kWindowActivationBytes = uint64_t{768} << 20;

/// For the original's outputs, with which every candidate is compared.
inline constexpr uint64_t kOutputBytes = uint64_t{512} << 20;

/// For the results of a step's tasks that wait for their turn to be merged.
inline constexpr uint64_t kWaitingResultBytes = uint64_t{32} << 20;

/// For what threads beyond the first hold. It decides how many tasks run at once, and no result
/// depends on that, so it shrinks on a device that grants a smaller heap.
constexpr uint64_t thread_bytes(uint64_t heap_bytes) { return heap_bytes / 4; }

static_assert(kRunBytes + std::max(kSampleActivationBytes, kWindowActivationBytes) + kOutputBytes +
                  kWaitingResultBytes + thread_bytes(kHeapBytes) <
              kHeapBytes);

}  // namespace bitpress::budget
