#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

class Interpreter;
struct Transcript;

struct Array {
  TensorType type = TensorType::Float32;
  Shape shape;
  Data data;
};

/// How a sample counts in a verdict.
enum class SampleRole : uint8_t {
  Ordinary,
  Wild,     ///< It is far larger than the rest, and would drown their errors in a sum.
  FillIn,   ///< It is synthetic, for a signature that the caller gave no samples for.
  Decoded,  ///< It is the decoder's side of an encoder's sample, and is judged through that one.
};

/// An input whose last rows only fill it up. So do those of what is computed from it row by row.
struct PaddedInput {
  size_t position = 0;
  size_t rows = 0;
  size_t real_rows = 0;
};

/// The inputs of one inference, in the order of the subgraph's inputs.
struct Sample {
  SubgraphIndex subgraph{};
  std::vector<Array> inputs;
  std::optional<int32_t> label;
  std::string origin;  ///< For messages: "sample 7 of 'train.npy'".
  int32_t index = 0;   ///< Its place in the caller's data.
  SampleRole role = SampleRole::Ordinary;
  /// On both sides of an encoder-decoder's sample: what the original made of it.
  std::shared_ptr<const Transcript> transcript;
  std::vector<PaddedInput> padded;  ///< The first that reaches a tensor tells its rows.
};

/// Assigns the sample's inputs. A float32 array for a quantized input is quantized on the way.
void feed(Interpreter& interpreter, const Sample& sample);

}  // namespace bitpress
