#pragma once

#include "core/pipeline/report.h"
#include "core/quantize/rewrite/rewrite.h"
#include "core/quantize/weights/transforms.h"

namespace bitpress {

/// One entry for each op of `model`. `origins` is empty when no algorithm added ops to it.
std::vector<LayerReport> describe_layers(const Model& model, const Plan& plan,
                                         const Rewritten& rewritten, const OpOrigins& origins);

/// Fills in the report's inputs and outputs.
void describe_ports(const Model& model, Report& report);

void describe_slow_ops(const Model& original, const Model& result, const Target& target,
                       Report& report);

/// Turns the layers' places in a tuned model, which may have other ops, into the original's.
void trace_to_original(std::vector<LayerReport>& layers, const Model& tuned, const Model& original);

}  // namespace bitpress
