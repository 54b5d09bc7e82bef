#pragma once

// One call from JavaScript: the C++ side of `EngineRequest` in wasm/src/engine/protocol.ts.
//
//   void count_ops(Call& call) { call.reply(op_counts_json(*call.model())); }
//   EMSCRIPTEN_BINDINGS(counting) { export_call<count_ops>("countOps"); }

#include <emscripten/bind.h>
#include <emscripten/val.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <typeindex>
#include <vector>

#include "core/base/json_fwd.h"
#include "core/base/progress.h"
#include "core/run/language/decoder.h"

namespace bitpress::bindings {

class Call {
 public:
  explicit Call(emscripten::val request);

  /// `request.files`. Their bytes are read on demand, until the job ends.
  bool has_file(const char* name) const;
  Data file(const char* name) const;

  /// A file read as a model. The last few Blobs are parsed only once.
  std::shared_ptr<const Model> model(const char* name = "model") const;

  /// The same, but a container gives its main model, and what it holds beside that.
  std::shared_ptr<const Model> main_model(const char* name = "model") const;
  Companions companions(const char* name = "model") const;

  /// `request.options`: always an object.
  const Json& options() const;

  /// Single fields of the options, which spare a binding the JSON library. Null counts as absent.
  std::optional<double> number(const char* key) const;
  std::optional<int32_t> integer(const char* key) const;
  std::optional<std::string> text(const char* key) const;
  bool flag(const char* key, bool otherwise = false) const;

  /// `request.arrays`
  std::vector<Array> arrays() const;

  /// `request.samples`, or a set that `callOnSamples` loaded. Their bytes stay in JavaScript.
  std::vector<Sample> samples(const char* set = "samples") const;

  /// Reaches the caller's `onProgress`. Valid until the call returns.
  Progress progress() const;

  /// `reply.result`, from a value or from JSON text.
  void reply(const Json& result);
  void reply_json_text(const std::string& text);

  /// Appends to `reply.arrays`.
  void reply_array(TensorType type, const Shape& shape, ByteView bytes);
  void reply_array(const Array& array);
  void reply_bytes(ByteView bytes);

  /// The file that `callEngineForFile` then streams to its destination.
  void reply_file(Data file);
  void reply_model(const Model& model);

  /// State for later calls of the same job (`withEngine`), one object a type. The job's end frees
  /// it, the newest first.
  template <class T>
  T& keep(const std::shared_ptr<T>& state) {
    keep_erased(typeid(T), state);
    return *state;
  }
  template <class T>
  T& kept() const {
    return *static_cast<T*>(kept_erased(typeid(T)));
  }

  template <class T>
  bool keeps() const {
    return keeps_erased(typeid(T));
  }

  const emscripten::val& answer() const { return answer_; }

 private:
  static void keep_erased(std::type_index type, std::shared_ptr<void> state);
  static void* kept_erased(std::type_index type);
  static bool keeps_erased(std::type_index type);

  emscripten::val request_;
  emscripten::val answer_;
  mutable std::shared_ptr<const Json> options_;
};

/// No exception leaves this: one that crossed into JavaScript would leak, and so would the stack.
emscripten::val run_guarded(void (*function)(Call&), const emscripten::val& request);

template <void (*Function)(Call&)>
void export_call(const char* name) {
  emscripten::function(
      name, +[](const emscripten::val& request) { return run_guarded(Function, request); });
}

}  // namespace bitpress::bindings
