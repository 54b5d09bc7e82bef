#include "core/quantize/rewrite/rewrite.h"

#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "core/format/model/decode.h"
#include "core/format/model/edit.h"
#include "core/quantize/rewrite/constant_buffers.h"
#include "core/quantize/rewrite/micro_forms.h"
#include "core/quantize/rewrite/static_loops.h"
#include "core/rules/ops/scale_limits.h"
#include "core/rules/ops/versions.h"

namespace bitpress {
namespace {

/// XNNPACK always gives a dynamic layer's inputs a zero point, and this has the builtin kernel do
/// the same. The op version that scales by channel need covers the option.
bool takes_asymmetric_inputs(const Operator& op, const OpPlan& form, const Subgraph& subgraph) {
  if (form.precision != OpPrecision::Dynamic || op.code != OpCode::FullyConnected) return false;
  const Tensor& weights = subgraph.tensors[op.inputs[1]];
  return weights.type == TensorType::Int8 && weights.quantization.scales.size() > 1 &&
         int64_t{weights.shape.back()} * INT8_MAX <= INT16_MAX * kRowSumLanes;
}

void set_options(Operator& op, const OpPlan& form, const Subgraph& subgraph) {
  if (takes_asymmetric_inputs(op, form, subgraph)) {
    op.options.table = "FullyConnectedOptions";
    op.options.set("asymmetric_quantize_inputs", int64_t{1});
  }
  // By default these take a shift-only path for power-of-two scales, and fail on most of them.
  if (form.precision == OpPrecision::Int16 && (op.code == OpCode::Add || op.code == OpCode::Sub)) {
    op.options.table = op.code == OpCode::Add ? "AddOptions" : "SubOptions";
    op.options.set("pot_scale_int16", int64_t{0});
  }
}

std::optional<OpCode> activation_op(Activation activation) {
  switch (activation) {
    case Activation::Relu: return OpCode::Relu;
    case Activation::Relu6: return OpCode::Relu6;
    case Activation::ReluN1To1: return OpCode::ReluN1To1;
    default: return std::nullopt;
  }
}

Data scalar_data(float value, const Encoding& encoding) {
  if (!encoding.is_quantized()) return Data::copy_of(bytes_of(std::array{value}));
  const int64_t code = std::llround(value / encoding.scale) + encoding.zero_point;
  Memory bytes(storage_bytes(encoding.type, 1));
  pack_codes(encoding.type, std::span(&code, 1), bytes.as<uint8_t>());
  return Data(std::move(bytes));
}

class SubgraphRewriter {
 public:
  SubgraphRewriter(Rewritten& result, const Plan& plan, ConstantBuffers& buffers, NameSet& names,
                   SubgraphIndex index)
      : result_(result),
        plan_(plan),
        part_(plan.subgraphs[index]),
        buffers_(buffers),
        names_(names),
        index_(index),
        subgraph_(result.model.subgraphs[index]),
        is_taken_(subgraph_.tensors.size(), false) {}

  void rewrite() {
    IndexedVector<OpIndex, Operator> old_ops = std::exchange(subgraph_.operators, {});
    for (const OpIndex op : old_ops.indices())
      mark_float_reads(old_ops[op].inputs, part_.operators[op].inputs);
    mark_float_reads(subgraph_.outputs, part_.outputs);
    for (const TensorIndex tensor : part_.tensors.indices()) {
      if (part_.tensors[tensor].is_quantized()) encode(tensor, part_.tensors[tensor]);
    }
    auto& positions = result_.op_positions.emplace_back();
    for (const OpIndex index : old_ops.indices()) {
      Operator& op = old_ops[index];
      const OpPlan& form = part_.operators[index];
      if (form.is_dropped) {
        stand_ins_[op.outputs[0]] = converted(op.inputs[0], form.inputs[0].encoding);
        positions.push_back(kNoOp);
      } else if (form.precision == OpPrecision::WeightOnly &&
                 !form.inputs[form.weights_input].dequantize) {
        positions.push_back(add_table_lookup(std::move(op), form.inputs[0].constant));
      } else {
        positions.push_back(add_op(std::move(op), form));
      }
    }
    rewrite_outputs();
  }

 private:
  OpIndex add_op(Operator op, const OpPlan& form) {
    op.inputs.resize(form.inputs.size(), kNoTensor);
    for (size_t position = 0; position < op.inputs.size(); ++position) {
      TensorIndex& tensor = op.inputs[position];
      const InputPlan& input = form.inputs[position];
      tensor = tensor == kNoTensor && input.constant != kNoConstant
                   ? add_stored(op.outputs[0], "bias", plan_.constants[input.constant].shape,
                                input.constant)
                   : tensor_for(tensor, input);
      if (input.at_least) tensor = bounded(tensor, OpCode::Maximum, *input.at_least);
      if (input.at_most) tensor = bounded(tensor, OpCode::Minimum, *input.at_most);
    }
    if (form.is_per_pixel) make_fully_connected(op);
    if (form.is_clamped_sum) make_clamped_sum(op);
    set_intermediates(op, form.intermediates);
    set_options(op, form, subgraph_);
    std::optional<Operator> activation = unfuse_activation(op, form);
    const OpIndex position = append(std::move(op), form.on_npu);
    if (activation) subgraph_.operators.add(std::move(*activation));
    return position;
  }

  /// Other ops may read the same weights in their own shape, so the matrix is a new tensor.
  TensorIndex as_matrix(TensorIndex filter) {
    Tensor matrix = subgraph_.tensors[filter];
    matrix.name = names_.claim(concat(matrix.name, "_matrix"));
    matrix.shape = {matrix.shape.front(), matrix.shape.back()};
    matrix.shape_signature.clear();
    return subgraph_.tensors.add(std::move(matrix));
  }

  /// XNNPACK has no int8 RELU, but it clamps an ADD. So the op adds a zero, with the same clamp.
  void make_clamped_sum(Operator& op) {
    constexpr Activation kClamps[] = {Activation::Relu, Activation::Relu6, Activation::ReluN1To1};
    const auto* clamp = std::ranges::find(kClamps, std::optional(op.code), activation_op);
    op.inputs.push_back(add_scalar(op.inputs[0], "zero", 0));
    op.code = OpCode::Add;
    op.options = {"AddOptions"};
    op.options.set("fused_activation_function", static_cast<int64_t>(*clamp));
  }

  void make_fully_connected(Operator& op) {
    op.inputs[1] = as_matrix(op.inputs[1]);
    if (const auto blocks = subgraph_.tensors[op.inputs[1]].quantization.blocks) {
      const TensorIndex scales = as_matrix(blocks->scales);
      subgraph_.tensors[op.inputs[1]].quantization.blocks->scales = scales;
    }
    const auto activation = static_cast<int64_t>(op.options.activation());
    op.code = OpCode::FullyConnected;
    op.options = {"FullyConnectedOptions"};
    op.options.set("fused_activation_function", activation);
    op.options.set("keep_num_dims", int64_t{1});
  }

  OpIndex append(Operator op, bool on_npu) {
    if (!uses_micro(plan_.runtime)) return subgraph_.operators.add(std::move(op));
    const auto [ops, main] = fit_to_micro(result_.model, index_, names_, std::move(op), on_npu);
    const OpIndex position{static_cast<int32_t>(subgraph_.operators.size() + main)};
    subgraph_.operators.append_range(ops);
    return position;
  }

  /// The op picks codes, and a DEQUANTIZE follows. No kernel there reads a scale for each row, so
  /// those are picked from a second table and multiplied in.
  OpIndex add_table_lookup(Operator op, ConstantIndex table) {
    const Quantization& quantization = plan_.constants[table].quantization;
    const bool has_row_scales = quantization.scales.size() > 1;
    const TensorIndex source = op.inputs[0];
    const TensorIndex result = op.outputs[0];
    const TensorIndex codes = op.outputs[0] = add_like(result, "int8");
    if (!has_row_scales) {
      op.inputs[0] = stored_constant(source, table);
    } else {
      op.inputs[0] = add_stored(source, "codes", subgraph_.tensors[source].shape, table);
      encode(op.inputs[0], {TensorType::Int8, 1, 0});
    }
    encode(codes, encoding_of(subgraph_.tensors[op.inputs[0]]));
    const OpIndex position = subgraph_.operators.add(op);
    const TensorIndex values = has_row_scales ? add_like(result, "unscaled") : result;
    subgraph_.operators.add(unary_op(OpCode::Dequantize, codes, values));
    if (!has_row_scales) return position;

    op.inputs[0] = add_like(source, "scales");
    op.outputs[0] = add_like(result, "scales");
    subgraph_.tensors[op.inputs[0]].buffer = buffers_.scales_of(table);
    for (const TensorIndex index : {op.inputs[0], op.outputs[0]}) {
      Tensor& scales = subgraph_.tensors[index];
      if (!scales.shape.empty()) scales.shape.back() = 1;
      if (!scales.shape_signature.empty()) scales.shape_signature.back() = 1;
    }
    subgraph_.operators.add(op);
    TensorIndex factors = op.outputs[0];
    if (const Encoding encoding = buffers_.scale_encoding(table); encoding.is_quantized()) {
      factors = add_like(factors, "dequant");
      encode(op.inputs[0], encoding);
      encode(op.outputs[0], encoding);
      subgraph_.operators.add(unary_op(OpCode::Dequantize, op.outputs[0], factors));
    }
    subgraph_.operators.add(
        {.code = OpCode::Mul, .inputs = {values, factors}, .outputs = {result}});
    return position;
  }

  /// A constant of one value, encoded like `like`.
  TensorIndex add_scalar(TensorIndex like, std::string_view suffix, float value) {
    const Encoding encoding = encoding_of(subgraph_.tensors[like]);
    const TensorIndex index = add_like(like, suffix);
    encode(index, encoding);
    Tensor& scalar = subgraph_.tensors[index];
    scalar.shape = scalar.shape_signature = {};
    scalar.buffer = result_.model.buffers.add(scalar_data(value, encoding));
    return index;
  }

  /// `code` is MAXIMUM or MINIMUM.
  TensorIndex bounded(TensorIndex source, OpCode code, float bound) {
    const TensorIndex limit = add_scalar(source, "bound", bound);
    const TensorIndex result = add_like(source, "bounded");
    encode(result, encoding_of(subgraph_.tensors[source]));
    subgraph_.operators.add({.code = code, .inputs = {source, limit}, .outputs = {result}});
    return result;
  }

  /// A stored constant in a new tensor, named after `namesake`.
  TensorIndex add_stored(TensorIndex namesake, std::string_view suffix, const Shape& shape,
                         ConstantIndex index) {
    const StoredConstant& constant = plan_.constants[index];
    return subgraph_.tensors.add(
        {.name = names_.claim(concat(subgraph_.tensors[namesake].name, "_", suffix)),
         .type = buffers_.type_of(index),
         .shape = shape,
         .buffer = buffers_.of(index).data,
         .quantization = constant.quantization});
  }

  /// A constant that some op still reads as float32 cannot be overwritten by its stored form.
  void mark_float_reads(const std::vector<TensorIndex>& tensors,
                        const std::vector<InputPlan>& inputs) {
    for (size_t position = 0; position < tensors.size(); ++position) {
      if (tensors[position] != kNoTensor && inputs[position].constant == kNoConstant) {
        is_taken_[tensors[position]] = true;
      }
    }
  }

  void encode(TensorIndex index, const Encoding& encoding) {
    Tensor& tensor = subgraph_.tensors[index];
    tensor.type = encoding.type;
    tensor.quantization = quantization_of(encoding);
  }

  /// A float32 activation of the same shape.
  TensorIndex add_like(TensorIndex source, std::string_view suffix) {
    const Tensor& like = subgraph_.tensors[source];
    return subgraph_.tensors.add({.name = names_.claim(concat(like.name, "_", suffix)),
                                  .shape = like.shape,
                                  .shape_signature = like.shape_signature,
                                  .has_rank = like.has_rank});
  }

  TensorIndex tensor_for(TensorIndex tensor, const InputPlan& input) {
    if (tensor == kNoTensor) return kNoTensor;
    if (input.constant == kNoConstant) return converted(tensor, input.encoding);
    const TensorIndex stored = stored_constant(tensor, input.constant);
    if (!input.dequantize) return stored;
    const auto [entry, is_new] = dequantized_.try_emplace(stored);
    if (is_new) {
      entry->second = add_like(stored, "dequant");
      subgraph_.operators.add(unary_op(OpCode::Dequantize, stored, entry->second));
    }
    return entry->second;
  }

  TensorIndex stored_constant(TensorIndex source, ConstantIndex index) {
    const auto [entry, is_new] = stored_.try_emplace({source, index});
    if (!is_new) return entry->second;
    const StoredConstant& constant = plan_.constants[index];
    // The source lends its shape to its other forms, so it is never the one to be reshaped.
    const bool is_reshaped = !constant.shape.empty();
    const TensorIndex target =
        is_taken_[source] || is_reshaped ? add_like(source, name_of(constant.type)) : source;
    is_taken_[source] = true;

    const ConstantBuffers::Pair buffers = buffers_.of(index);
    Quantization quantization = constant.quantization;
    if (quantization.blocks) {
      quantization.blocks->scales = add_like(target, "scales");
      Tensor& scales = subgraph_.tensors[quantization.blocks->scales];
      scales.type = TensorType::Float16;
      scales.shape.back() /= quantization.blocks->block_size;
      scales.shape_signature.clear();
      scales.buffer = buffers.scales;
    }
    Tensor& tensor = subgraph_.tensors[target];
    tensor.type = buffers_.type_of(index);
    tensor.quantization = std::move(quantization);
    tensor.buffer = buffers.data;
    tensor.sparsity.reset();
    if (is_reshaped) {
      tensor.shape = constant.shape;
      tensor.shape_signature.clear();
    }
    return entry->second = target;
  }

  TensorIndex converted(TensorIndex source, const Encoding& wanted) {
    const Encoding& produced = part_.tensors[source];
    const auto stand_in = stand_ins_.find(source);
    const TensorIndex written = stand_in != stand_ins_.end() ? stand_in->second : source;
    if (wanted == produced) return written;
    const ConversionKey key{source, wanted.type, wanted.scale, wanted.zero_point};
    // An op may update a variable between two reads.
    if (const auto found = converted_.find(key);
        found != converted_.end() && !subgraph_.tensors[source].is_variable) {
      return found->second;
    }
    // The runtimes convert uint8 only to and from int8 and float32.
    TensorIndex from = written;
    if (produced.type == TensorType::Uint8 && wanted.type == TensorType::Int16) {
      from = converted(source, as_signed(produced));
    } else if (produced.type == TensorType::Int16 && wanted.type == TensorType::Uint8) {
      from = converted(source, as_signed(wanted));
    }
    const TensorIndex result = add_like(source, name_of(wanted.type));
    encode(result, wanted);
    subgraph_.operators.add(
        unary_op(wanted.is_quantized() ? OpCode::Quantize : OpCode::Dequantize, from, result));
    ++result_.conversions;
    return converted_[key] = result;
  }

  /// LiteRT's builtin kernel for blocks ignores a fused activation, so that becomes an op.
  std::optional<Operator> unfuse_activation(Operator& op, const OpPlan& form) {
    const std::optional<OpCode> code = activation_op(op.options.activation());
    if (!code || !form.weights || form.weights->granularity != Granularity::Block)
      return std::nullopt;
    op.options.set("fused_activation_function", static_cast<int64_t>(Activation::None));
    const TensorIndex result = std::exchange(op.outputs[0], add_like(op.outputs[0], "linear"));
    return unary_op(*code, op.outputs[0], result);
  }

  void set_intermediates(Operator& op, const std::vector<Intermediate>& intermediates) {
    for (size_t position = 0; position < intermediates.size(); ++position) {
      if (position == op.intermediates.size()) {
        const std::string name = concat(subgraph_.tensors[op.outputs[0]].name, "_intermediate");
        op.intermediates.push_back(
            subgraph_.tensors.add({.name = names_.claim(name), .shape = {0}}));
      }
      Tensor& tensor = subgraph_.tensors[op.intermediates[position]];
      tensor.type = intermediates[position].type;
      tensor.quantization = intermediates[position].quantization;
    }
  }

  void rewrite_outputs() {
    const std::vector<TensorIndex> old_outputs = subgraph_.outputs;
    std::map<TensorIndex, TensorIndex> moved;
    for (size_t position = 0; position < old_outputs.size(); ++position) {
      const TensorIndex before = old_outputs[position];
      const TensorIndex after = tensor_for(before, part_.outputs[position]);
      subgraph_.outputs[position] = after;
      if (after == before || !moved.emplace(before, after).second || is_input(subgraph_, before))
        continue;
      // Callers know an output by its name, so the name goes with it.
      Tensor& inner = subgraph_.tensors[before];
      subgraph_.tensors[after].name =
          std::exchange(inner.name, names_.claim(concat(inner.name, "_", name_of(inner.type))));
    }
    for (Signature& signature : result_.model.signatures) {
      if (signature.subgraph != index_) continue;
      for (Signature::Port& port : signature.outputs) {
        if (const auto found = moved.find(port.tensor); found != moved.end())
          port.tensor = found->second;
      }
    }
  }

  using ConversionKey = std::tuple<TensorIndex, TensorType, float, int32_t>;

  Rewritten& result_;
  const Plan& plan_;
  const SubgraphPlan& part_;
  ConstantBuffers& buffers_;
  NameSet& names_;
  SubgraphIndex index_;
  Subgraph& subgraph_;
  IndexedVector<TensorIndex, bool> is_taken_;
  std::map<std::pair<TensorIndex, ConstantIndex>, TensorIndex> stored_;
  std::map<TensorIndex, TensorIndex> dequantized_;
  std::map<TensorIndex, TensorIndex> stand_ins_;  ///< For the outputs of dropped ops.
  std::map<ConversionKey, TensorIndex> converted_;
};

}  // namespace

Rewritten rewrite(const Model& model, const Plan& plan) {
  Rewritten result{.model = model};
  NameSet names(model);
  ConstantBuffers buffers(result.model, plan);
  for (const SubgraphIndex index : model.subgraphs.indices()) {
    SubgraphRewriter(result, plan, buffers, names, index).rewrite();
  }
  if (uses_micro(plan.runtime)) give_loops_static_shapes(result);
  update_versions(result.model);
  return result;
}

}  // namespace bitpress
