// How long the ops of a finished model take on its target. The figures come from tables and never
// from a clock, so a search that steers by them gives the same bytes on every machine.
#pragma once

#include "core/format/model/model.h"
#include "core/rules/target/target.h"

namespace bitpress {

/// LiteRT on a CPU has two builds, whose kernels favour different forms.
enum class Platform : uint8_t {
  Native,
  WebAssembly,  ///< LiteRT.js.
  Multiplier,   ///< No real one. Only its multiplications take time, and wide ones take more.
};

using OpTimes = IndexedVector<SubgraphIndex, IndexedVector<OpIndex, double>>;

/// The unit depends on the target, so only ratios between forms of one model mean anything.
OpTimes op_times(const Model& model, const Target& target, Platform platform = Platform::Native);

/// The sum over all ops, with each subgraph run once.
double run_time(const Model& model, const Target& target, Platform platform = Platform::Native);

/// The time that it takes to convert this many values between integers and floats.
double conversion_time(int64_t values, const Target& target, Platform platform);

/// How many times as fast as the original a result should be.
struct ExpectedSpeed {
  double native = 1;
  double web_assembly = 1;
};

/// Nothing unless the target is LiteRT on a CPU, the only one on which both models run alike.
std::optional<ExpectedSpeed> expected_speed(const Model& original, const Model& result,
                                            const Target& target);

}  // namespace bitpress
