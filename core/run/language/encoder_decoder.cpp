#include "core/run/language/encoder_decoder.h"

#include <algorithm>
#include <cmath>

#include "core/format/model/decode.h"

namespace bitpress {
namespace {

/// A signature's inputs in the order of its subgraph, each under its alias.
std::vector<Tensor> aliased_inputs(const Model& model, const Signature& signature) {
  std::vector<Tensor> inputs;
  for (const TensorIndex index : model.subgraphs[signature.subgraph].inputs) {
    Tensor& tensor = inputs.emplace_back(model[TensorRef{signature.subgraph, index}]);
    const auto port = std::ranges::find(signature.inputs, index, &Signature::Port::tensor);
    if (port != signature.inputs.end()) tensor.name = port->alias;
  }
  return inputs;
}

bool holds_ids(const Tensor& tensor) {
  return tensor.type == TensorType::Int32 || tensor.type == TensorType::Int64;
}

bool is_one_row(const Tensor& tensor) {
  return !tensor.shape.empty() && tensor.shape.back() > 1 &&
         element_count(tensor.shape) == tensor.shape.back();
}

bool is_token_row(const Tensor& tensor) {
  return holds_ids(tensor) && is_one_row(tensor) && !tensor.name.contains("mask") &&
         !tensor.name.contains("pos");
}

/// Exporters often name no input, and the mask is then the row that follows the token ids.
std::optional<size_t> mask_among(const std::vector<Tensor>& inputs) {
  for (size_t position = 0; position < inputs.size(); ++position) {
    const Tensor& input = inputs[position];
    if (inputs.size() > 1 && is_one_row(input) && input.name.contains("mask")) return position;
  }
  const bool is_pair = inputs.size() == 2 && is_token_row(inputs[0]) &&
                       inputs[1].shape == inputs[0].shape && !inputs[1].name.contains("pos");
  return is_pair ? std::optional<size_t>(1) : std::nullopt;
}

/// For an input that is neither the states nor the tokens.
std::optional<EncoderDecoder::Input> feed_of(const Tensor& input, const EncoderDecoder& ports,
                                             const std::vector<Tensor>& of_encoder) {
  using enum TensorType;
  constexpr TensorType kFilledTypes[] = {Float32, Bool, Int8, Uint8, Int16, Int32, Int64};
  if (!std::ranges::contains(kFilledTypes, input.type)) return std::nullopt;
  const auto length = static_cast<int64_t>(ports.length);
  const bool has_length = !input.shape.empty() && input.shape.back() == length;
  const bool is_row = has_length && is_one_row(input);
  if (is_row && holds_ids(input) && input.name.contains("pos")) return {{DecoderFeed::Positions}};
  if (has_length && element_count(input.shape) == length * length)
    return {{DecoderFeed::CausalMask}};
  if (ports.encoder_mask && !input.name.contains("decoder")) {
    const Tensor& mask = of_encoder[*ports.encoder_mask];
    if (mask.shape == input.shape && mask.type == input.type)
      return {{DecoderFeed::EncoderInput, *ports.encoder_mask}};
  }
  if (is_row && input.name.contains("mask")) return {{DecoderFeed::Ones}};
  return std::nullopt;
}

std::optional<EncoderDecoder> as_pair(const Model& model, const Signature& encoder,
                                      const Signature& decoder) {
  const Subgraph& first = model.subgraphs[encoder.subgraph];
  const Subgraph& second = model.subgraphs[decoder.subgraph];
  if (first.outputs.size() != 1 || second.outputs.size() != 1) return std::nullopt;
  const Shape& states = first.tensors[first.outputs[0]].shape;
  const Shape& logits = second.tensors[second.outputs[0]].shape;
  const std::vector<Tensor> of_encoder = aliased_inputs(model, encoder);
  const std::vector<Tensor> inputs = aliased_inputs(model, decoder);
  const auto tokens = std::ranges::find_if(inputs, is_token_row);
  const auto taken = std::ranges::find(inputs, states, &Tensor::shape);
  if (states.size() != 3 || tokens == inputs.end() || taken == inputs.end() || taken == tokens ||
      logits.size() < 2 || logits.back() < 2 ||
      element_count(logits) != int64_t{logits.back()} * tokens->shape.back()) {
    return std::nullopt;
  }
  EncoderDecoder ports{.encoder = encoder.subgraph,
                       .decoder = decoder.subgraph,
                       .states = first.outputs[0],
                       .logits = second.outputs[0],
                       .encoder_mask = mask_among(of_encoder),
                       .length = static_cast<size_t>(tokens->shape.back()),
                       .vocabulary = static_cast<size_t>(logits.back())};
  for (const Tensor& input : inputs) {
    const std::optional<EncoderDecoder::Input> fed =
        &input == &*taken    ? EncoderDecoder::Input{DecoderFeed::States}
        : &input == &*tokens ? EncoderDecoder::Input{DecoderFeed::Tokens}
                             : feed_of(input, ports, of_encoder);
    if (!fed) return std::nullopt;
    ports.inputs.push_back(*fed);
  }
  return ports;
}

bool takes_reals(const Tensor& tensor) {
  return tensor.type == TensorType::Float32 || tensor.quantization.is_quantized();
}

/// `value_at` is given each element's number. A quantized port gets real values.
template <class ValueAt>
Array filled_array(const Tensor& tensor, const ValueAt& value_at) {
  const auto count = static_cast<size_t>(element_count(tensor.shape));
  const TensorType type = takes_reals(tensor) ? TensorType::Float32 : tensor.type;
  Memory bytes(storage_bytes(type, count));
  if (type == TensorType::Float32) {
    for (size_t at = 0; at < count; ++at) bytes.as<float>()[at] = static_cast<float>(value_at(at));
  } else {
    std::vector<int64_t> codes(count);
    for (size_t at = 0; at < count; ++at) codes[at] = static_cast<int64_t>(value_at(at));
    pack_codes(type, std::span<const int64_t>(codes), bytes.as<uint8_t>());
  }
  return {type, tensor.shape, Data(std::move(bytes))};
}

const Tensor& decoder_port(const Model& model, const EncoderDecoder& ports, size_t position) {
  return model[TensorRef{ports.decoder, model.subgraphs[ports.decoder].inputs[position]}];
}

/// A float mask is added to the scores, and any other holds 1 where a token is seen.
Array causal_mask(const Tensor& tensor, size_t length) {
  const auto [seen, hidden] = takes_reals(tensor) ? std::pair(0.F, -INFINITY) : std::pair(1.F, 0.F);
  return filled_array(tensor,
                      [&](size_t at) { return at % length <= at / length ? seen : hidden; });
}

}  // namespace

size_t EncoderDecoder::position_of(DecoderFeed feed) const {
  return std::ranges::find(inputs, feed, &Input::feed) - inputs.begin();
}

std::optional<EncoderDecoder> find_encoder_decoder(const Model& model) {
  // A file may list any number of signatures, and each pair is tried.
  constexpr size_t kMostSignatures = 16;
  if (model.signatures.size() > kMostSignatures) return std::nullopt;
  for (const Signature& encoder : model.signatures) {
    for (const Signature& decoder : model.signatures) {
      if (encoder.subgraph == decoder.subgraph) continue;
      if (auto ports = as_pair(model, encoder, decoder)) return ports;
    }
  }
  return std::nullopt;
}

Array token_row(const Model& model, const EncoderDecoder& ports, std::span<const int32_t> ids) {
  return filled_array(decoder_port(model, ports, ports.position_of(DecoderFeed::Tokens)),
                      [&](size_t at) { return ids[std::min(at, ids.size() - 1)]; });
}

std::vector<Array> decoder_inputs(const Model& model, const EncoderDecoder& ports,
                                  std::span<const Array> encoder_inputs, const Array& states,
                                  std::span<const int32_t> ids) {
  const auto array_for = [&](const EncoderDecoder::Input& input, const Tensor& tensor) -> Array {
    switch (input.feed) {
      case DecoderFeed::States: return states;
      case DecoderFeed::Tokens: return token_row(model, ports, ids);
      case DecoderFeed::Positions: return filled_array(tensor, [](size_t at) { return at; });
      case DecoderFeed::CausalMask: return causal_mask(tensor, ports.length);
      case DecoderFeed::Ones: return filled_array(tensor, [](size_t) { return 1; });
      case DecoderFeed::EncoderInput: break;
    }
    return encoder_inputs[input.encoder_input];
  };
  std::vector<Array> arrays;
  for (const EncoderDecoder::Input& input : ports.inputs)
    arrays.push_back(array_for(input, decoder_port(model, ports, arrays.size())));
  return arrays;
}

}  // namespace bitpress
