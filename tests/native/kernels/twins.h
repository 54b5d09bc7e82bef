#pragma once

// The harness that sets each fast kernel beside its reference twin. Every buffer is a Memory of
// just the size needed, so the sanitizers see any access past the slack that kernels may read.

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstring>
#include <random>
#include <type_traits>

#include "core/base/memory.h"
#include "core/run/kernels/codes.h"
#include "core/run/kernels/extremes.h"
#include "core/run/kernels/window.h"

namespace twins {

using namespace bitpress;
using namespace bitpress::kernels;

inline constexpr std::array kCodeTypes{CodeType::Int8, CodeType::Uint8, CodeType::Int16};

class Random {
 public:
  explicit Random(uint32_t seed) : engine_(seed) {}

  int32_t between(int32_t lowest, int32_t highest) {
    return lowest + static_cast<int32_t>(engine_() % (highest - lowest + 1));
  }
  float real(float lowest, float highest) {
    return lowest + (highest - lowest) * std::ldexp(static_cast<float>(engine_() >> 8), -24);
  }

  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[engine_() % choices.size()];
  }

  /// Within [-1, 1].
  Memory floats(size_t count) {
    Memory memory(count * sizeof(float));
    for (float& value : memory.as<float>()) value = real(-1, 1);
    return memory;
  }

  Memory codes(const CodeFormat& format, size_t count) {
    Memory memory(count * bytes_per_code(format.type));
    for (size_t i = 0; i < count; ++i)
      write_code(format.type, memory.data(), i, between(format.lowest, format.highest));
    return memory;
  }

  CodeFormat format(CodeType type, float scale = 1) {
    if (type == CodeType::Int16) return {type, scale, 0, -32768, 32767};
    const int32_t lowest = type == CodeType::Int8 ? -128 : 0;
    return {type, scale, between(lowest, lowest + 255), lowest, lowest + 255};
  }

  Range limits() { return one_of({kNoLimits, Range{0, kNoLimits.max}, Range{-0.5F, 0.75F}}); }

  /// SAME or VALID, with at least one output.
  Axis axis(int32_t most_inputs, int32_t taps, int32_t stride, int32_t dilation = 1) {
    const int32_t span = (taps - 1) * dilation + 1;
    const int32_t input = between(1, most_inputs);
    const int32_t starts = input < span || between(0, 2) > 0 ? input : input - span + 1;
    const int32_t output = (starts + stride - 1) / stride;
    return {input,  output,   taps,
            stride, dilation, std::max((output - 1) * stride + span - input, 0) / 2};
  }

 private:
  std::mt19937 engine_;
};

/// Runs `check(random)` on many seeds, and names the seed of a failure.
template <class Check>
void for_seeds(uint32_t count, Check check) {
  for (uint32_t seed = 0; seed < count; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    check(random);
  }
}

/// Two orders of summing `terms` products of numbers within [-1, 1] differ by no more than this:
/// each rounds twice a term, by 2^-24 of a partial sum that is no larger than the count of terms.
inline float summation_bound(size_t terms) {
  return std::ldexp(static_cast<float>((terms + 1) * (terms + 1)), -23);
}

/// `run(is_fast, output)` fills `count` elements, and for floats may give their extremes.
template <class Element, class Run>
void compare(size_t count, float tolerance, Run run) {
  constexpr uint8_t kUnwritten = 0x55;
  std::array outputs{Memory(count * sizeof(Element)), Memory(count * sizeof(Element))};
  for (const bool is_fast : {false, true}) {
    Memory& output = outputs[is_fast ? 1 : 0];
    std::memset(output.data(), kUnwritten, output.size() + Memory::kSlackBytes);
    Element* elements = output.as<Element>().data();
    if constexpr (std::is_same_v<decltype(run(is_fast, elements)), Range>) {
      const Range range = run(is_fast, elements);
      REQUIRE(range == extremes_reference({elements, count}));
    } else {
      run(is_fast, elements);
    }
    REQUIRE(std::count(output.data() + output.size(),
                       output.data() + output.size() + Memory::kSlackBytes,
                       kUnwritten) == Memory::kSlackBytes);
  }
  const Element* reference = outputs[0].template as<Element>().data();
  const Element* fast = outputs[1].template as<Element>().data();
  for (size_t i = 0; i < count; ++i) {
    if (reference[i] == fast[i] || std::abs(reference[i] - fast[i]) <= tolerance) continue;
    FAIL("element " << i << " of " << count << " is " << +fast[i] << " rather than "
                    << +reference[i]);
  }
}

/// Integers must agree exactly.
template <class Run>
void compare_codes(CodeType type, size_t count, Run run) {
  with_code_type(type, [&]<class Code>(Code) { compare<Code>(count, 0, run); });
}

inline const float* floats(const Memory& memory) { return memory.as<float>().data(); }

}  // namespace twins
