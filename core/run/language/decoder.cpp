#include "core/run/language/decoder.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/format/container/executor_metadata.h"

namespace bitpress {
namespace {

bool is_cache_name(std::string_view name) {
  return name.starts_with("kv") || name.contains("cache");
}

const Signature* find_decode(const Model& model) {
  const auto found = std::ranges::find_if(model.signatures, [](const Signature& signature) {
    return signature.key.starts_with("decode") &&
           std::ranges::any_of(signature.inputs, is_cache_name, &Signature::Port::alias);
  });
  return found == model.signatures.end() ? nullptr : &*found;
}

std::optional<PortRole> role_named(std::string_view name, TensorType type) {
  const bool is_index = type == TensorType::Int32 || type == TensorType::Int64;
  if (is_index && (name == "tokens" || name == "token_ids" || name == "input_ids"))
    return PortRole::Tokens;
  if (is_index && (name == "input_pos" || name == "positions" || name == "position_ids"))
    return PortRole::Positions;
  if (name == "embeddings") return PortRole::Embeddings;
  if (name == "per_layer_embeddings") return PortRole::PerLayerEmbeddings;
  if (is_index && name == "param_tensor") return PortRole::Parameters;
  if (name.contains("mask") && !is_index)
    return name.contains("local") ? PortRole::LocalMask : PortRole::Mask;
  return std::nullopt;
}

TensorIndex output_named(const Signature& signature, std::string_view name) {
  const auto found = std::ranges::find(signature.outputs, name, &Signature::Port::alias);
  return found == signature.outputs.end() ? kNoTensor : found->tensor;
}

DecoderSignature read_signature(const Model& model, const Signature& signature) {
  const Subgraph& subgraph = model.subgraphs[signature.subgraph];
  DecoderSignature ports{.subgraph = signature.subgraph,
                         .logits = output_named(signature, "logits")};
  for (const TensorIndex index : subgraph.inputs) {
    const Tensor& tensor = subgraph.tensors[index];
    const auto port = std::ranges::find(signature.inputs, index, &Signature::Port::tensor);
    const std::string& name = port == signature.inputs.end() ? tensor.name : port->alias;
    const TensorIndex updated = output_named(signature, name);
    const auto role = updated != kNoTensor ? PortRole::State : role_named(name, tensor.type);
    if (!role || element_count(tensor.shape) == 0 || tensor.shape.empty()) {
      refuse_layout(concat("the input ", in_quotes(name), " of signature ",
                           in_quotes(signature.key),
                           " is none of tokens, embeddings, positions, 'param_tensor', a mask, and "
                           "a state that comes out again under its name"));
    }
    if (role == PortRole::Positions) ports.tokens = element_count(tensor.shape);
    ports.inputs.push_back({*role, index, updated, name});
  }
  const auto count = [&](PortRole role) {
    return std::ranges::count(ports.inputs, role, &DecoderInput::role);
  };
  if (count(PortRole::Positions) != 1 ||
      count(PortRole::Tokens) + count(PortRole::Embeddings) != 1) {
    refuse_layout(concat("signature ", in_quotes(signature.key),
                         " needs one input of positions, and one of tokens or embeddings"));
  }
  return ports;
}

}  // namespace

Companions read_companions(const std::vector<Section>& sections,
                           const std::map<size_t, Model>& replaced) {
  const auto model_at = [&](std::optional<size_t> index) -> std::optional<Model> {
    if (!index || index == main_section(sections)) return std::nullopt;
    return replaced.contains(*index) ? replaced.at(*index) : read_section_model(sections, *index);
  };
  return {model_at(embedder_section(sections)), model_at(per_layer_embedder_section(sections)),
          sliding_window_of(sections)};
}

bool is_decoder(const Model& model) { return find_decode(model) != nullptr; }

void refuse_layout(std::string_view reason) {
  fail(ErrorKind::Unsupported, "This language model cannot be run on text: ", reason, ".");
}

DecoderSignature decode_signature(const Model& model) {
  const Signature* signature = find_decode(model);
  if (signature == nullptr) refuse_layout("it has no signature 'decode' with a KV cache");
  DecoderSignature ports = read_signature(model, *signature);
  if (ports.logits == kNoTensor) refuse_layout("its decode signature has no output 'logits'");
  if (ports.tokens != 1) refuse_layout("its decode signature takes more than one position");
  return ports;
}

std::vector<DecoderSignature> prefill_signatures(const Model& model) {
  std::vector<DecoderSignature> found;
  for (const Signature& signature : model.signatures) {
    if (signature.key.starts_with("prefill")) found.push_back(read_signature(model, signature));
  }
  return found;
}

}  // namespace bitpress
