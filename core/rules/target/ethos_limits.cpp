#include "core/rules/target/ethos_limits.h"

#include <algorithm>
#include <bit>
#include <set>

#include "core/base/text.h"
#include "core/format/model/decode.h"
#include "core/rules/target/micro_limits.h"

namespace bitpress {
namespace {

using enum OpCode;

/// The NPU's registers hold an extent in 16 bits.
constexpr int64_t kMostExtent = 65536;
constexpr int64_t kMostStrideOnU55 = 3;
constexpr int64_t kMostPaddedAverageWindow = 8;
constexpr int64_t kMostWindowHeight = 256;
constexpr int64_t kMostMeanExtent = 4096;
constexpr int64_t kMostArgMaxDepthOnU55 = 127;
constexpr int64_t kMostResizeFactorOnU55 = 8;
constexpr int64_t kMostResizeFactorOnU85 = 1024;

/// The whole number by which a resize stretches an axis; 0 where there is none.
int64_t stretch_of(int64_t from, int64_t to, bool aligns_corners) {
  if (from == to) return 1;
  const int64_t corner = aligns_corners ? 1 : 0;
  return from > corner && (to - corner) % (from - corner) == 0 ? (to - corner) / (from - corner)
                                                               : 0;
}

bool is_power_of_two(int64_t value) { return std::has_single_bit(static_cast<uint64_t>(value)); }

class NpuLimits {
 public:
  NpuLimits(const StoredOp& stored, Runtime runtime, TensorType activations)
      : stored_(stored),
        options_(stored.op.options),
        is_u55_(runtime != Runtime::EthosU85),
        activations_(activations),
        input_(shape_of(stored.op.code == TransposeConv ? 2 : 0)),
        output_(stored.output() != nullptr ? stored.output()->shape : bitpress::Shape()) {}

  NpuClause broken() const {
    switch (stored_.op.code) {
      case Conv2D:
      case DepthwiseConv2D: return convolution();
      case TransposeConv: return transposed_convolution();
      case AveragePool2D:
      case MaxPool2D: return pool();
      case FullyConnected:
      case BatchMatmul: return product();
      case ResizeBilinear:
      case ResizeNearestNeighbor: return is_u55_ ? resize_on_u55() : resize_on_u85();
      case Mean: return mean();
      case ArgMax: return arg_max();
      case Transpose: return transpose();
      case StridedSlice: return strided_slice();
      case ScatterNd: return scatter();
      case SpaceToBatchNd:
      case BatchToSpaceNd:
        return unless(is_part_of_dilation(), "runs only as a part of a dilated convolution");
      case Softmax:
        return unless(input_.height * input_.width <= kMostExtent, "takes up to 65536 rows");
      case Gather:
        return unless(from_front(options_.integer("axis")) == options_.integer("batch_dims"),
                      "picks only along the first axis after the batch axes");
      case UnidirectionalSequenceLstm:
        return unless(is_plain_lstm(stored_),
                      "needs all four gates, and has no peepholes, projection or normalization");
      default: return std::nullopt;
    }
  }

 private:
  static NpuClause unless(bool holds, const char* clause) {
    return holds ? std::nullopt : NpuClause(clause);
  }

  bitpress::Shape shape_of(size_t position) const {
    const Tensor* tensor = stored_.input(position);
    return tensor != nullptr ? tensor->shape : bitpress::Shape();
  }

  std::vector<int64_t> values_of(size_t position) const {
    const bool is_known = (stored_.has_input_of(position, TensorType::Int32) ||
                           stored_.has_input_of(position, TensorType::Int64)) &&
                          stored_.model.is_constant(*stored_.input(position));
    return is_known ? integer_values(stored_.model, *stored_.input(position))
                    : std::vector<int64_t>();
  }

  int64_t rank() const { return std::ssize(shape_of(0)); }
  int64_t from_front(int64_t axis) const { return axis < 0 ? axis + rank() : axis; }
  int64_t stride_h() const { return options_.integer("stride_h"); }
  int64_t stride_w() const { return options_.integer("stride_w"); }

  bool has_long_stride() const {
    return is_u55_ && std::max(stride_h(), stride_w()) > kMostStrideOnU55;
  }

  /// SAME adds no padding where the windows fit as they are.
  bool pads(int64_t window_height, int64_t window_width) const {
    return options_.padding() == Padding::Same &&
           ((output_.height - 1) * stride_h() + window_height > input_.height ||
            (output_.width - 1) * stride_w() + window_width > input_.width);
  }

  NpuClause convolution() const {
    if (!has_long_stride()) return std::nullopt;
    if (stored_.op.code == DepthwiseConv2D) return "takes strides of up to 3";
    const FeatureMap filter(shape_of(1));
    const bool is_dilated = options_.integer("dilation_h_factor", 1) > 1 ||
                            options_.integer("dilation_w_factor", 1) > 1;
    return unless(!is_dilated && !pads(filter.height, filter.width),
                  "takes a stride over 3 only without padding or dilation");
  }

  NpuClause transposed_convolution() const {
    const FeatureMap filter(shape_of(1));
    const auto grown = [&](int64_t extent, int64_t window, int64_t stride) {
      const bool is_same = options_.padding() == Padding::Same;
      return extent * stride + (is_same ? 0 : std::max<int64_t>(window - stride, 0));
    };
    if (output_.height != grown(input_.height, filter.height, stride_h()) ||
        output_.width != grown(input_.width, filter.width, stride_w())) {
      return "needs an output that is the input's size times the stride";
    }
    const bool is_row = stride_h() == 1 && input_.height == 1 && filter.height == 1;
    const bool is_column = stride_w() == 1 && input_.width == 1 && filter.width == 1;
    return unless(!is_u55_ || (std::max(stride_h(), stride_w()) <= 2 &&
                               (stride_h() == stride_w() || is_row || is_column)),
                  "takes a stride of 1 or 2, the same along both axes");
  }

  NpuClause pool() const {
    const int64_t height = options_.integer("filter_height");
    const int64_t width = options_.integer("filter_width");
    if (has_long_stride() && pads(height, width))
      return "takes a stride over 3 only without padding";
    if (stored_.op.code == AveragePool2D && pads(height, width) &&
        std::max(height, width) > kMostPaddedAverageWindow) {
      return "takes a window over 8 by 8 only without padding";
    }
    return unless(height <= kMostWindowHeight && height * width <= kMostExtent,
                  "takes a window of up to 256 rows and 65536 values");
  }

  NpuClause product() const {
    if (!is_u55_ || (stored_.op.code == FullyConnected && stored_.has_constant_input(1)))
      return std::nullopt;
    if (activations_ != TensorType::Int8) return "multiplies two activations only in int8";
    const int64_t terms = options_.flag("adj_x") ? input_.width : input_.depth;
    return unless(std::max(terms, output_.depth) <= kMostExtent,
                  "takes rows of up to 65536 values");
  }

  NpuClause resize_on_u55() const {
    if (input_.height == 1 && input_.width == 1) return std::nullopt;
    const bool aligns = options_.flag("align_corners");
    const int64_t down = stretch_of(input_.height, output_.height, aligns);
    const int64_t across = stretch_of(input_.width, output_.width, aligns);
    if (stored_.op.code == ResizeBilinear && options_.flag("half_pixel_centers"))
      return unless(down == 2 && across == 2, "only doubles both axes with half-pixel centers");
    const bool is_line = (output_.height == 1 && down == 1) || (output_.width == 1 && across == 1);
    const int64_t factor = std::max(down, across);
    return unless((down == across || is_line) && std::min(down, across) > 0 &&
                      is_power_of_two(factor) && factor <= kMostResizeFactorOnU55,
                  "enlarges both axes alike, by 2, 4 or 8");
  }

  NpuClause resize_on_u85() const {
    const bool aligns = options_.flag("align_corners");
    if (aligns && options_.flag("half_pixel_centers"))
      return "cannot both align corners and use half-pixel centers";
    if (input_.height == 1 && input_.width == 1) return std::nullopt;
    const int64_t most = kMostResizeFactorOnU85 * (aligns ? 2 : 1);
    if (output_.height > most * input_.height || output_.width > most * input_.width)
      return concat("enlarges by up to ", most);
    return unless(stored_.op.code == ResizeNearestNeighbor ||
                      (is_power_of_two(stretch_of(input_.height, output_.height, aligns)) &&
                       is_power_of_two(stretch_of(input_.width, output_.width, aligns))),
                  "enlarges only by powers of two");
  }

  NpuClause mean() const {
    if (input_.batch != 1) return "needs a batch of 1";
    const bitpress::Shape shape = shape_of(0);
    std::set<int64_t> axes;
    for (const int64_t axis : values_of(1)) axes.insert(from_front(axis));
    int64_t terms = 1;
    for (const int64_t axis : axes) {
      if (axis < 0 || axis >= rank()) return "needs axes that its input has";
      if (shape[axis] > kMostMeanExtent) return "averages up to 4096 values along an axis";
      terms *= shape[axis];
    }
    const int64_t most = activations_ == TensorType::Int16   ? int64_t{1} << 16
                         : activations_ == TensorType::Uint8 ? int64_t{1} << 23
                                                             : int64_t{1} << 24;
    if (terms > most) return concat("averages up to ", most, " values");
    return unless(
        !axes.contains(rank() - 1) || std::min({input_.height, input_.width, input_.depth}) == 1,
        "averages over the last axis only where the height or the width is 1");
  }

  NpuClause arg_max() const {
    const std::vector<int64_t> axes = values_of(1);
    return unless(!is_u55_ || (axes.size() == 1 && from_front(axes[0]) == rank() - 1 &&
                               input_.depth <= kMostArgMaxDepthOnU55),
                  "searches only the last axis, of up to 127 values");
  }

  NpuClause transpose() const {
    if (!is_u55_ || std::ranges::is_sorted(values_of(1))) return std::nullopt;
    bitpress::Shape shape = shape_of(0);
    std::ranges::sort(shape, std::greater());
    // An image moves as a whole. Otherwise two axes swap at a time, with the rest as one.
    shape.resize(input_.batch == 1 ? 1 : shape.size() - 2);
    return unless(element_count(shape) <= kMostExtent, "cannot move axes that are this long");
  }

  NpuClause strided_slice() const {
    const std::vector<int64_t> steps = values_of(3);
    for (int64_t axis = 0; axis < std::ssize(steps); ++axis) {
      const bool is_spatial = axis == rank() - 3 || axis == rank() - 2;
      if (steps[axis] < 1 || (steps[axis] > 1 && !is_spatial))
        return "steps only forwards, and skips values only along the height and the width";
    }
    return std::nullopt;
  }

  NpuClause scatter() const {
    const std::vector<int64_t> indices = values_of(0);
    return unless(
        input_.depth == 1 && std::set(indices.begin(), indices.end()).size() == indices.size(),
        "needs distinct indices into the first axis");
  }

  /// Vela turns SPACE_TO_BATCH_ND, a convolution and BATCH_TO_SPACE_ND into one convolution.
  bool is_part_of_dilation() const {
    const auto& ops = stored_.subgraph.operators;
    const auto writer = [&](const Operator* reader) -> const Operator* {
      if (reader == nullptr) return nullptr;
      const auto found = std::ranges::find_if(ops, [&](const Operator& op) {
        return std::ranges::contains(op.outputs, reader->input(0));
      });
      return found == ops.end() ? nullptr : &*found;
    };
    return std::ranges::any_of(ops, [&](const Operator& last) {
      if (last.code != BatchToSpaceNd) return false;
      const Operator* middle = writer(&last);
      const Operator* first = writer(middle);
      return first != nullptr && first->code == SpaceToBatchNd &&
             (middle->code == Conv2D || middle->code == DepthwiseConv2D) &&
             (first == &stored_.op || &last == &stored_.op);
    });
  }

  const StoredOp& stored_;
  const Options& options_;
  bool is_u55_;
  TensorType activations_;
  FeatureMap input_;
  FeatureMap output_;
};

}  // namespace

FeatureMap::FeatureMap(const bitpress::Shape& shape) {
  for (const int32_t extent : shape) {
    batch *= height;
    height = width;
    width = depth;
    depth = extent;
  }
}

NpuClause broken_npu_limit(const StoredOp& stored, Runtime runtime, TensorType activations) {
  return NpuLimits(stored, runtime, activations).broken();
}

}  // namespace bitpress
