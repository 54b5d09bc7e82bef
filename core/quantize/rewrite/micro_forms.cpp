#include "core/quantize/rewrite/micro_forms.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/format/model/decode.h"

namespace bitpress {
namespace {

constexpr size_t kMostJoinedInputs = 10;

class MicroFitter {
 public:
  MicroFitter(Model& model, SubgraphIndex subgraph, NameSet& names, Operator op)
      : model_(model), subgraph_(subgraph), names_(names), op_(std::move(op)) {}

  Replacement fit(bool on_npu) && {
    using enum OpCode;
    constexpr OpCode kTakeInt32[] = {ArgMax, ArgMin, Gather, GatherNd, Mean,
                                     Pad,    Padv2,  Sum,    Transpose};
    if (op_.outputs.size() == 1 && !std::ranges::contains(op_.inputs, kNoTensor)) {
      if (std::ranges::contains(kTakeInt32, op_.code)) narrow_second_input();
      if (op_.code == Concatenation && !on_npu) join_in_stages();
      if (op_.code == StridedSlice) spell_out_slice();
      if (op_.code == SpaceToBatchNd && !on_npu) pad_beforehand();
    }
    Replacement result{std::move(before_)};
    result.main = result.ops.size();
    result.ops.push_back(std::move(op_));
    result.ops.append_range(after_);
    return result;
  }

 private:
  Tensor& tensor(TensorIndex index) { return model_[TensorRef{subgraph_, index}]; }

  TensorIndex add_integers(const std::vector<int32_t>& values, Shape shape) {
    return add_constant(model_, subgraph_,
                        {.name = names_.claim(concat(tensor(op_.outputs[0]).name, "_indices")),
                         .type = TensorType::Int32,
                         .shape = std::move(shape)},
                        Data::copy_of(bytes_of(values)));
  }

  TensorIndex add_list(const std::vector<int32_t>& values) {
    return add_integers(values, {static_cast<int32_t>(values.size())});
  }

  /// Stored like the op's output.
  TensorIndex add_part(Shape shape) {
    const Tensor& like = tensor(op_.outputs[0]);
    return model_.subgraphs[subgraph_].tensors.add(
        {.name = names_.claim(concat(like.name, "_part")),
         .type = like.type,
         .shape = std::move(shape),
         .quantization = like.quantization});
  }

  /// Empty unless the input is an integer constant whose values fit an int32.
  std::vector<int32_t> constant_input(size_t position) {
    if (op_.input(position) == kNoTensor) return {};
    const Tensor& input = tensor(op_.inputs[position]);
    if (!model_.is_constant(input) ||
        (input.type != TensorType::Int32 && input.type != TensorType::Int64)) {
      return {};
    }
    const std::vector<int64_t> values = integer_values(model_, input);
    if (!std::ranges::all_of(values, std::in_range<int32_t, int64_t>)) return {};
    return {values.begin(), values.end()};
  }

  void narrow_second_input() {
    if (op_.input(1) == kNoTensor || tensor(op_.inputs[1]).type != TensorType::Int64) return;
    const std::vector<int32_t> values = constant_input(1);
    if (!values.empty()) op_.inputs[1] = add_integers(values, tensor(op_.inputs[1]).shape);
  }

  void join_in_stages() {
    const auto rank = static_cast<int64_t>(tensor(op_.outputs[0]).shape.size());
    const int64_t axis = op_.options.integer("axis") + (op_.options.integer("axis") < 0 ? rank : 0);
    const auto has_rank = [&](TensorIndex input) { return tensor(input).shape.size() == rank; };
    if (axis < 0 || axis >= rank || !std::ranges::all_of(op_.inputs, has_rank)) return;
    for (size_t first = 0; op_.inputs.size() > kMostJoinedInputs; ++first) {
      if (first + kMostJoinedInputs > op_.inputs.size()) first = 0;
      const auto begin = op_.inputs.begin() + static_cast<ptrdiff_t>(first);
      Operator stage{.code = op_.code,
                     .version = op_.version,
                     .inputs = {begin, begin + kMostJoinedInputs},
                     .options = op_.options};
      int64_t extent = 0;
      for (const TensorIndex input : stage.inputs) extent += tensor(input).shape[axis];
      Shape shape = tensor(op_.outputs[0]).shape;
      shape[axis] = static_cast<int32_t>(std::min<int64_t>(extent, shape[axis]));
      *begin = add_part(std::move(shape));
      stage.outputs = {*begin};
      op_.inputs.erase(begin + 1, begin + kMostJoinedInputs);
      before_.push_back(std::move(stage));
    }
  }

  /// The kernel pads with a value that it never sets.
  void pad_beforehand() {
    const std::vector<int32_t> paddings = constant_input(2);
    Shape shape = tensor(op_.inputs[0]).shape;
    if (paddings.empty() || paddings.size() + 4 != 2 * shape.size()) return;
    const auto [least, most] = std::ranges::minmax(paddings);
    if (least < 0 || most == 0) return;
    std::vector<int32_t> all_axes(2 * shape.size());
    std::ranges::copy(paddings, all_axes.begin() + 2);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t extent = int64_t{shape[axis]} + all_axes[2 * axis] + all_axes[2 * axis + 1];
      if (!std::in_range<int32_t>(extent)) return;
      shape[axis] = static_cast<int32_t>(extent);
    }
    const auto rank = static_cast<int32_t>(shape.size());
    const TensorIndex padded = add_part(std::move(shape));
    before_.push_back({.code = OpCode::Pad,
                       .inputs = {op_.inputs[0], add_integers(all_axes, {rank, 2})},
                       .outputs = {padded}});
    op_.inputs[0] = padded;
    op_.inputs[2] = add_integers(std::vector<int32_t>(paddings.size()), {rank - 2, 2});
  }

  /// One begin, end and step for each axis of the input; a RESHAPE then adds the new axes.
  void spell_out_slice() {
    const std::vector<int32_t> begins = constant_input(1);
    const std::vector<int32_t> ends = constant_input(2);
    const std::vector<int32_t> steps = constant_input(3);
    const size_t count = begins.size();
    if (count == 0 || count >= 32 || ends.size() != count || steps.size() != count) return;
    const auto mask = [&](std::string_view name) {
      return static_cast<uint32_t>(op_.options.integer(name)) & ((1U << count) - 1);
    };
    const uint32_t ellipsis = mask("ellipsis_mask");
    const uint32_t added = mask("new_axis_mask") & ~ellipsis;
    const size_t rank = tensor(op_.inputs[0]).shape.size();
    const size_t listed = count - std::popcount(ellipsis | added);
    const bool has_offset = op_.options.flag("offset");
    if (listed > rank || std::popcount(ellipsis) > 1 ||
        (listed == rank && listed == count && !has_offset)) {
      return;
    }

    std::vector<int32_t> new_begins;
    std::vector<int32_t> new_ends;
    std::vector<int32_t> new_steps;
    int64_t no_begin = 0;
    int64_t no_end = 0;
    int64_t dropped = 0;
    const auto take = [&](size_t entry) {
      const bool is_whole = entry == count;
      const auto bit = [&](std::string_view name) { return int64_t{mask(name) >> entry & 1}; };
      no_begin |= (is_whole ? 1 : bit("begin_mask")) << new_begins.size();
      no_end |= (is_whole ? 1 : bit("end_mask")) << new_begins.size();
      dropped |= bit("shrink_axis_mask") << new_begins.size();
      new_begins.push_back(is_whole ? 0 : begins[entry]);
      const int64_t end = is_whole ? 0 : int64_t{ends[entry]} + (has_offset ? begins[entry] : 0);
      new_ends.push_back(static_cast<int32_t>(std::clamp<int64_t>(end, INT32_MIN, INT32_MAX)));
      new_steps.push_back(is_whole ? 1 : steps[entry]);
    };
    const Shape whole_shape = tensor(op_.outputs[0]).shape;
    std::vector<size_t> new_axes;
    for (size_t entry = 0; entry < count; ++entry) {
      if ((ellipsis >> entry & 1) != 0) {
        for (size_t axis = listed; axis < rank; ++axis) take(count);
      } else if ((added >> entry & 1) != 0) {
        new_axes.push_back(new_begins.size() - std::popcount(static_cast<uint64_t>(dropped)));
      } else {
        take(entry);
      }
    }
    while (new_begins.size() < rank) take(count);
    const size_t kept = rank - std::popcount(static_cast<uint64_t>(dropped));
    if (whole_shape.size() != kept + new_axes.size()) return;

    op_.inputs = {op_.inputs[0], add_list(new_begins), add_list(new_ends), add_list(new_steps)};
    op_.options = {.table = "StridedSliceOptions"};
    op_.options.set("begin_mask", no_begin);
    op_.options.set("end_mask", no_end);
    op_.options.set("shrink_axis_mask", dropped);
    if (new_axes.empty()) return;
    Shape shape = whole_shape;
    for (const size_t axis : new_axes) shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
    const TensorIndex part = add_part(std::move(shape));
    after_.push_back(
        {.code = OpCode::Reshape, .inputs = {part, add_list(whole_shape)}, .outputs = op_.outputs});
    op_.outputs = {part};
  }

  Model& model_;
  SubgraphIndex subgraph_;
  NameSet& names_;
  Operator op_;
  std::vector<Operator> before_;
  std::vector<Operator> after_;
};

}  // namespace

Replacement fit_to_micro(Model& model, SubgraphIndex subgraph, NameSet& names, Operator op,
                         bool on_npu) {
  return MicroFitter(model, subgraph, names, std::move(op)).fit(on_npu);
}

}  // namespace bitpress
