// Non-maximum suppression, alone and as the last step of an SSD detector.

#include <algorithm>
#include <cmath>
#include <queue>

#include "core/run/runtime/ops/custom_options.h"
#include "core/run/runtime/ops/numbers.h"
#include "core/run/runtime/ops/operands.h"
#include "core/run/runtime/ops/ranking.h"

namespace bitpress::op_kernels {
namespace {

struct Box {
  float top;
  float left;
  float bottom;
  float right;

  Box upright() const {
    return {std::min(top, bottom), std::min(left, right), std::max(top, bottom),
            std::max(left, right)};
  }
  float area() const { return std::max(bottom - top, 0.F) * std::max(right - left, 0.F); }
};

/// Intersection over union.
float overlap(const Box& a, const Box& b) {
  if (a.area() <= 0 || b.area() <= 0) return 0;
  const float shared = Box{std::max(a.top, b.top), std::max(a.left, b.left),
                           std::min(a.bottom, b.bottom), std::min(a.right, b.right)}
                           .area();
  return shared / (a.area() + b.area() - shared);
}

struct Candidate {
  int32_t box;
  float score;
  size_t compared_with = 0;  ///< How many of the chosen boxes have lowered its score already.

  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : box > other.box;
  }
};

struct Suppression {
  size_t most;
  float overlap_limit;
  float score_limit;
  float sigma;  ///< Above 0, a smaller overlap lowers a score: soft suppression.

  std::vector<Candidate> choose(std::span<const Box> boxes, std::span<const float> scores) const {
    std::priority_queue<Candidate> queue;
    for (int32_t box = 0; box < scores.size(); ++box) {
      if (scores[box] > score_limit) queue.push({box, scores[box]});
    }
    std::vector<Candidate> chosen;
    while (chosen.size() < most && !queue.empty()) {
      Candidate next = queue.top();
      queue.pop();
      const float before = next.score;
      if (!survives(next, chosen, boxes)) continue;
      if (next.score == before) {
        chosen.push_back(next);
      } else {
        queue.push({next.box, next.score, chosen.size()});
      }
    }
    return chosen;
  }

  bool survives(Candidate& next, std::span<const Candidate> chosen,
                std::span<const Box> boxes) const {
    for (size_t i = chosen.size(); i-- > next.compared_with;) {
      const float shared = overlap(boxes[next.box].upright(), boxes[chosen[i].box].upright());
      if (sigma > 0) next.score *= std::exp(-0.5F / sigma * shared * shared);
      if (shared >= overlap_limit || !(next.score > score_limit)) return false;
    }
    return true;
  }
};

float float_at(OpContext& context, int position) {
  const Value& value = context.input_contents(position);
  require_type(value, {TensorType::Float32});
  require_one_value(value);
  return value.as<float>()[0];
}

Value& resize_as(OpContext& context, int position, TensorType type, const Shape& shape) {
  require_type(context.output(position), {type});
  return context.resize_output(position, shape);
}

Run non_max_suppression(OpContext& context) {
  const bool is_soft = context.op().code == OpCode::NonMaxSuppressionV5;
  for (const int position : {0, 1}) require_type(context.input(position), {TensorType::Float32});
  require_rank(context.input(1), 1);
  require_shape(context.input(0), {context.input(1).shape[0], 4});
  const int32_t most = checked_extent(integer_at(context, 2));
  const Suppression suppression{static_cast<size_t>(most), float_at(context, 3),
                                float_at(context, 4), is_soft ? float_at(context, 5) : 0};
  resize_as(context, 0, TensorType::Int32, {most});
  if (is_soft) resize_as(context, 1, TensorType::Float32, {most});
  resize_as(context, is_soft ? 2 : 1, TensorType::Int32, {});
  return [suppression, is_soft](OpContext& op) {
    std::vector<Candidate> chosen =
        suppression.choose(op.input(0).as<Box>(), op.input(1).as<float>());
    op.output(is_soft ? 2 : 1).as<int32_t>()[0] = static_cast<int32_t>(chosen.size());
    chosen.resize(suppression.most, {0, 0});
    std::ranges::transform(chosen, op.output(0).as<int32_t>().begin(), &Candidate::box);
    if (is_soft)
      std::ranges::transform(chosen, op.output(1).as<float>().begin(), &Candidate::score);
  };
}

/// TFLite_Detection_PostProcess: decodes boxes against their anchors and keeps the best.
class PostProcess {
 public:
  PostProcess(OpContext& context, const CustomOptions& options)
      : most_(options.count("max_detections")),
        classes_(options.count("num_classes")),
        classes_a_box_(options.count("max_classes_per_detection")),
        most_a_class_(options.count("detections_per_class", 100)),
        is_by_class_(options.number("use_regular_nms", 0) != 0),
        score_limit_(static_cast<float>(options.number("nms_score_threshold"))),
        overlap_limit_(static_cast<float>(options.number("nms_iou_threshold"))),
        y_scale_(options.number("y_scale")),
        x_scale_(options.number("x_scale")),
        height_scale_(options.number("h_scale")),
        width_scale_(options.number("w_scale")) {
    const Value& encodings = context.input(0);
    const Value& scores = context.input(1);
    require_rank(encodings, 3);
    require_rank(scores, 3);
    require(encodings.shape[0] == 1 && encodings.shape[2] >= 4, "its boxes have shape ",
            encodings.shape);
    require_shape(context.input(2), {encodings.shape[1], 4});
    require_shape(scores, {1, encodings.shape[1], scores.shape[2]});
    require(classes_ > 0 && classes_ <= scores.shape[2] && classes_a_box_ > 0, "scores of shape ",
            scores.shape, " do not suit its ", classes_, " classes");
    columns_ = scores.shape[2];
    const int32_t slots = checked_extent(int64_t{most_} * classes_a_box_);
    resize_as(context, 0, TensorType::Float32, {1, slots, 4});
    resize_as(context, 1, TensorType::Float32, {1, slots});
    resize_as(context, 2, TensorType::Float32, {1, slots});
    resize_as(context, 3, TensorType::Float32, {1});
  }

  void operator()(OpContext& op) {
    decode(readers_[0].read(op.input(0)), op.input(0).shape[2], readers_[1].read(op.input(2)));
    scores_ = readers_[2].read(op.input(1));
    for (const int position : {0, 1, 2}) std::ranges::fill(op.output(position).as<float>(), 0);
    op.output(3).as<float>()[0] =
        static_cast<float>(is_by_class_ ? detect_by_class(op) : detect_by_box(op));
  }

 private:
  struct Detection {
    int32_t box;
    int32_t category;
  };

  void decode(std::span<const float> encodings, size_t stride, std::span<const float> anchors) {
    boxes_.resize(anchors.size() / 4);
    for (size_t i = 0; i < boxes_.size(); ++i) {
      const float* offsets = &encodings[i * stride];
      const float* anchor = &anchors[i * 4];
      const auto y = static_cast<float>(offsets[0] / y_scale_ * anchor[2] + anchor[0]);
      const auto x = static_cast<float>(offsets[1] / x_scale_ * anchor[3] + anchor[1]);
      const auto half_height =
          static_cast<float>(std::exp(offsets[2] / height_scale_) * anchor[2] / 2);
      const auto half_width =
          static_cast<float>(std::exp(offsets[3] / width_scale_) * anchor[3] / 2);
      boxes_[i] = {y - half_height, x - half_width, y + half_height, x + half_width};
    }
  }

  /// Without the background class, which comes first.
  std::span<const float> scores_of(size_t box) const {
    return scores_.subspan(box * columns_, columns_).last(classes_);
  }

  /// This op keeps a score equal to its limit, and an overlap too.
  std::vector<Candidate> suppress(size_t most,
                                  const std::function<float(size_t)>& score_of_box) const {
    std::vector<float> scores(boxes_.size());
    for (size_t box = 0; box < scores.size(); ++box) scores[box] = score_of_box(box);
    return Suppression{most, std::nextafter(overlap_limit_, INFINITY),
                       std::nextafter(score_limit_, -INFINITY), 0}
        .choose(boxes_, scores);
  }

  void write(OpContext& op, size_t slot, Detection detection) const {
    op.output(0).as<Box>()[slot] = boxes_[detection.box];
    op.output(1).as<float>()[slot] = static_cast<float>(detection.category);
    op.output(2).as<float>()[slot] = scores_of(detection.box)[detection.category];
  }

  size_t detect_by_box(OpContext& op) {
    const auto chosen =
        suppress(most_, [&](size_t box) { return std::ranges::max(scores_of(box)); });
    for (size_t i = 0; i < chosen.size(); ++i) {
      rank_largest(scores_of(chosen[i].box), classes_a_box_, order_);
      for (size_t place = 0; place < order_.size(); ++place)
        write(op, i * classes_a_box_ + place, {chosen[i].box, order_[place]});
    }
    return chosen.size();
  }

  size_t detect_by_class(OpContext& op) {
    std::vector<Detection> detections;
    std::vector<float> scores;
    for (int32_t category = 0; category < classes_; ++category) {
      for (const Candidate& chosen :
           suppress(most_a_class_, [&](size_t box) { return scores_of(box)[category]; })) {
        detections.push_back({chosen.box, category});
        scores.push_back(chosen.score);
      }
    }
    rank_largest<float>(scores, most_, order_);
    for (size_t slot = 0; slot < order_.size(); ++slot) write(op, slot, detections[order_[slot]]);
    return order_.size();
  }

  int32_t most_;
  int32_t classes_;
  int32_t classes_a_box_;
  int32_t most_a_class_;
  bool is_by_class_;
  float score_limit_;
  float overlap_limit_;
  double y_scale_;
  double x_scale_;
  double height_scale_;
  double width_scale_;
  size_t columns_ = 0;
  RealReader readers_[3];
  std::vector<Box> boxes_;
  std::span<const float> scores_;
  std::vector<int32_t> order_;
};

Run post_process(OpContext& context) { return PostProcess(context, CustomOptions(context.op())); }

}  // namespace

Rows detection_rows() {
  static constexpr Row kRows[] = {
      {OpCode::NonMaxSuppressionV4, non_max_suppression},
      {OpCode::NonMaxSuppressionV5, non_max_suppression},
      {OpCode::Custom, post_process, "TFLite_Detection_PostProcess"},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
