#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

class Interpreter;

struct Array {
  TensorType type = TensorType::Float32;
  Shape shape;
  Data data;
};

/// How a sample counts in a verdict.
enum class SampleRole : uint8_t {
  Ordinary,
  Wild,    ///< It is far larger than the rest, and would drown their errors in a sum.
  FillIn,  ///< It is synthetic, for a signature that the caller gave no samples for.
};

/// The inputs of one inference, in the order of the subgraph's inputs.
struct Sample {
  SubgraphIndex subgraph{};
  std::vector<Array> inputs;
  std::optional<int32_t> label;
  std::string origin;  ///< For messages: "sample 7 of 'train.npy'".
  int32_t index = 0;   ///< Its place in the caller's data.
  SampleRole role = SampleRole::Ordinary;
};

/// Assigns the sample's inputs. A float32 array for a quantized input is quantized on the way.
void feed(Interpreter& interpreter, const Sample& sample);

}  // namespace bitpress
