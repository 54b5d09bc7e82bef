#include <emscripten/emscripten.h>

#include <algorithm>
#include <limits>
#include <map>

#include "core/base/json.h"
#include "core/format/lut/stored.h"
#include "core/format/model/decode.h"
#include "core/format/model/short_names.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/kernel_table.h"
#include "wasm/bindings/call.h"

namespace bitpress::bindings {
namespace {

using Ports = std::vector<Signature::Port>;

std::shared_ptr<const Model> runnable_model(const Call& call) {
  auto stored = call.main_model();
  if (!is_compressed(*stored)) return stored;
  auto plain = std::make_shared<Model>(*stored);
  decompress(*plain);
  return plain;
}

/// The subgraph to run, with a name for each of its inputs and outputs, in its own order.
Signature entry_of(const Call& call, const Model& model) {
  const auto key = call.text("signature");
  const auto found = key ? std::ranges::find(model.signatures, *key, &Signature::key)
                         : std::ranges::find(model.signatures, kMainSubgraph, &Signature::subgraph);
  if (key && found == model.signatures.end()) {
    fail(ErrorKind::BadArgument, "The model has no signature ", in_quotes(*key));
  }
  Signature entry = found == model.signatures.end() ? Signature{} : *found;
  const Subgraph& graph = model.subgraphs[entry.subgraph];
  const auto in_order = [&](const std::vector<TensorIndex>& tensors, const Ports& aliases) {
    Ports ports;
    for (const TensorIndex tensor : tensors) {
      const auto named = std::ranges::find(aliases, tensor, &Signature::Port::tensor);
      ports.push_back({named == aliases.end() ? graph.tensors[tensor].name : named->alias, tensor});
    }
    return ports;
  };
  entry.inputs = in_order(graph.inputs, entry.inputs);
  entry.outputs = in_order(graph.outputs, entry.outputs);
  return entry;
}

void order_inputs(Sample& sample, const std::vector<std::string>& names, const Ports& ports) {
  if (names.size() != ports.size()) return;  // `feed` refuses it.
  std::vector<Array> ordered;
  for (const Signature::Port& port : ports) {
    const auto name = std::ranges::find(names, port.alias);
    if (name == names.end()) {
      fail(ErrorKind::BadData, "Input ", in_quotes(port.alias), " is missing from ", sample.origin);
    }
    ordered.push_back(sample.inputs[name - names.begin()]);
  }
  sample.inputs = ordered;
}

std::vector<Sample> samples_for(const Call& call, const Signature& entry) {
  std::vector<Sample> samples = call.samples();
  for (size_t i = 0; i < samples.size(); ++i) {
    samples[i].subgraph = entry.subgraph;
    const Json& names = call.options().at("inputNames").at(i);
    if (!names.is_null()) order_inputs(samples[i], names, entry.inputs);
  }
  return samples;
}

KernelPath path_of(const Call& call) {
  const std::string name = call.text("kernels").value_or("fast");
  if (name != "fast" && name != "reference") {
    fail(ErrorKind::BadArgument, "The option 'kernels' must be 'fast' or 'reference', not ",
         in_quotes(name));
  }
  return name == "fast" ? KernelPath::Fast : KernelPath::Reference;
}

Ports listed_tensors(const Json& list, const Subgraph& graph) {
  Ports ports;
  for (const Json& item : list) {
    const auto position =
        item.is_string()
            ? std::ranges::find(graph.tensors, item.get<std::string>(), &Tensor::name) -
                  graph.tensors.begin()
            : item.get<int32_t>();
    const TensorIndex tensor{static_cast<int32_t>(position)};
    if (!graph.tensors.contains(tensor)) {
      fail(ErrorKind::BadArgument, "The subgraph has no tensor ", json_text(item));
    }
    ports.push_back({graph.tensors[tensor].name, tensor});
  }
  return ports;
}

void reply_tensor(Call& call, Interpreter& interpreter, TensorRef ref) {
  const Value& value = interpreter.value(ref);
  if (!value.is_available) {
    fail(ErrorKind::BadArgument, "No op writes tensor ", quoted_name(value.tensor->name));
  }
  const bool is_integer =
      is_numeric(value.type) && type_row(value.type).type_class != TypeClass::Float;
  if (!call.flag("dequantize", true) || !is_integer || !value.quantization().is_quantized()) {
    return call.reply_array(value.type, value.shape, value.view());
  }
  std::vector<float> reals(value.elements);
  Dequantizer(interpreter.model(), ref, value.shape).decode(value.view(), 0, reals);
  call.reply_array(TensorType::Float32, value.shape, bytes_of(reals));
}

void run(Call& call) {
  const auto model = runnable_model(call);
  const Signature entry = entry_of(call, *model);
  const Json listed = call.options().value("tensors", Json());
  const Ports results =
      listed.is_null() ? entry.outputs : listed_tensors(listed, model->subgraphs[entry.subgraph]);
  Interpreter interpreter(*model, {.path = path_of(call), .keep_all_tensors = !listed.is_null()});
  const std::vector<Sample> samples = samples_for(call, entry);
  const Progress progress = call.progress();
  for (size_t i = 0; i < samples.size(); ++i) {
    feed(interpreter, samples[i]);
    interpreter.invoke(entry.subgraph);
    for (const Signature::Port& port : results)
      reply_tensor(call, interpreter, {entry.subgraph, port.tensor});
    progress("run", static_cast<double>(i + 1), static_cast<double>(samples.size()));
  }
  Json names = Json::array();
  for (const Signature::Port& port : results) names.push_back(port.alias);
  call.reply(names);
}

class OpClock final : public Observer {
 public:
  void on_op(OpContext& context) override {
    const double now = emscripten_get_now();
    ms[context.ref()] += now - last_;
    last_ = emscripten_get_now();
  }

  std::map<OpRef, double> ms;

 private:
  double last_ = emscripten_get_now();
};

Json time_ops(Interpreter& interpreter, SubgraphIndex subgraph, int runs) {
  std::map<OpRef, double> shortest;
  for (int i = 0; i < runs; ++i) {
    OpClock clock;
    interpreter.set_observer(&clock);
    interpreter.invoke(subgraph);
    interpreter.set_observer(nullptr);
    for (const auto& [op, ms] : clock.ms) {
      double& kept = shortest.try_emplace(op, ms).first->second;
      kept = std::min(kept, ms);
    }
  }
  Json ops = Json::array();
  for (const auto& [op, ms] : shortest) {
    ops.push_back({{"subgraph", op.subgraph},
                   {"index", op.op},
                   {"type", interpreter.model()[op].name()},
                   {"ms", ms}});
  }
  return ops;
}

void time_inference(Call& call) {
  const auto model = runnable_model(call);
  const Signature entry = entry_of(call, *model);
  const int runs = call.integer("runs").value_or(10);
  if (runs < 1) fail(ErrorKind::BadArgument, "The option 'runs' must be at least 1, not ", runs);
  Interpreter interpreter(*model, {.path = path_of(call)});
  feed(interpreter, samples_for(call, entry).at(0));
  const auto time_once = [&] {
    const double start = emscripten_get_now();
    interpreter.invoke(entry.subgraph);
    return emscripten_get_now() - start;
  };
  const double first = time_once();
  double shortest = std::numeric_limits<double>::infinity();
  for (int i = 0; i < runs; ++i) shortest = std::min(shortest, time_once());
  call.reply(
      {{"firstMs", first}, {"ms", shortest}, {"ops", time_ops(interpreter, entry.subgraph, runs)}});
}

void list_runnable_ops(Call& call) { call.reply(table_op_names()); }

}  // namespace

EMSCRIPTEN_BINDINGS(running) {
  export_call<list_runnable_ops>("runnableOps");
  export_call<run>("run");
  export_call<time_inference>("timeInference");
}

}  // namespace bitpress::bindings
