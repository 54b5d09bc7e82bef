#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/format/model/model.h"

namespace bitpress {

struct InterfaceRequest {
  /// Parameters for a port that is float inside too, by its tensor name or signature alias.
  struct Parameters {
    std::string name;
    float scale = 0;
    int64_t zero_point = 0;
  };

  /// float32, int8, uint8 or int16. Without one, that side stays as it is.
  std::optional<TensorType> inputs;
  std::optional<TensorType> outputs;
  std::vector<Parameters> parameters;
};

struct InterfaceChanges {
  int changed_ports = 0;
  std::vector<Warning> warnings;
};

/// Changes the types of the inputs and outputs of every entry subgraph by adding, replacing or
/// removing QUANTIZE and DEQUANTIZE ops at its ends. Ports that hold no real numbers, such as token
/// ids, stay. Port names, order and signatures survive. Tensor indices do too, but op indices do
/// not. Call `compact` and bring the op versions up to date afterwards.
InterfaceChanges change_interface(Model& model, const InterfaceRequest& request);

}  // namespace bitpress
