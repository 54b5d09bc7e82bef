#include "wasm/bindings/js_bytes.h"

#include <utility>

#include "core/base/error.h"
#include "core/base/thread_pool.h"

/// In wasm/bindings/threads.js.
extern "C" bool read_descriptor(int32_t descriptor, double offset, uint8_t* into, size_t size);

namespace bitpress::bindings {
namespace {

using emscripten::typed_memory_view;
using emscripten::val;

class ReaderSource final : public ByteSource {
 public:
  explicit ReaderSource(const val& reader)
      : reader_(shared_handle(reader)),
        size_(static_cast<uint64_t>(reader["size"].as<double>())),
        descriptor_(reader["descriptor"].isNumber() ? reader["descriptor"].as<int32_t>() : -1),
        start_(reader["start"].isNumber() ? reader["start"].as<double>() : 0) {}

  uint64_t size() const override { return size_; }

  void read(uint64_t offset, MutableByteView into) const override {
    const auto position = static_cast<double>(offset);
    // Any thread can read a descriptor. If that fails, the reader finds out why.
    if (descriptor_ >= 0 &&
        read_descriptor(descriptor_, start_ + position, into.data(), into.size()))
      return;
    on_main_thread([&] {
      const val view(typed_memory_view(into.size(), into.data()));
      // The worker holds the true cause, and reports that in place of this.
      if (!reader_->call<bool>("tryRead", position, view))
        fail(ErrorKind::BadArgument, "A file could not be read");
    });
  }

 private:
  std::shared_ptr<const val> reader_;
  uint64_t size_;
  int32_t descriptor_;
  double start_;  ///< Where the contents begin in the descriptor's file.
};

}  // namespace

std::shared_ptr<const val> shared_handle(val value) {
  return {new val(std::move(value)), [](const val* held) { on_main_thread([&] { delete held; }); }};
}

Data data_from_reader(const val& reader) { return Data(std::make_shared<ReaderSource>(reader)); }

val copy_to_js(ByteView bytes) {
  return val(typed_memory_view(bytes.size(), bytes.data())).call<val>("slice");
}

}  // namespace bitpress::bindings
