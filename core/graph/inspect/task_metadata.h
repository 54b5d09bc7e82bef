#pragma once

// What the TFLITE_METADATA entry says about a model and how to feed it.

#include <string>
#include <utility>
#include <vector>

#include "core/format/model/model.h"

namespace bitpress {

struct PortMetadata {
  std::string description;
  std::string color_space;  ///< "rgb", "grayscale" or empty.
  int64_t sample_rate = 0;  ///< In hertz; 0 unless the tensor holds audio.
  int64_t channels = 0;
  std::vector<float> mean;
  std::vector<float> std;
  std::vector<float> min;
  std::vector<float> max;
  bool has_class_names = false;  ///< A file of labels names the places along its axis.
};

struct TaskMetadata {
  /// Name, description, version, author and licence, where given.
  std::vector<std::pair<std::string, std::string>> about;

  /// Of the main subgraph, by position.
  std::vector<PortMetadata> inputs;
  std::vector<PortMetadata> outputs;
};

/// Empty when the entry is missing or unreadable: no runtime needs it, and it is kept either way.
TaskMetadata read_task_metadata(const Model& model);

}  // namespace bitpress
