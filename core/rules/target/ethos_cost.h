#pragma once

// The cycles that Vela expects an op to take on an Ethos-U. The figures stand for an Ethos-U55-128
// that reads its weights from flash, and a U65-256 and a U85-256 that read them from DRAM. They
// serve to rank the forms of a model, and do not predict a board's latency.

#include "core/rules/target/ethos_schedule.h"

namespace bitpress {

/// For an op of a finished model. Vela does not count an op on the CPU. Here it costs what a
/// Cortex-M roughly needs, so that a form which leaves the NPU never ranks as faster.
double ethos_cycles(const Model& model, OpRef op, const EthosSchedule& schedule, Runtime runtime);

/// For requantizing this many values between int8 and int16.
double ethos_conversion_cycles(double values, Runtime runtime);

/// How fast weights arrive from flash or DRAM.
double ethos_weight_bytes_a_cycle(Runtime runtime);

}  // namespace bitpress
