#include "wasm/bindings/js_bytes.h"

#include <utility>

#include "core/base/error.h"

namespace bitpress::bindings {
namespace {

using emscripten::typed_memory_view;
using emscripten::val;

class ReaderSource final : public ByteSource {
 public:
  explicit ReaderSource(val reader)
      : reader_(std::move(reader)), size_(static_cast<uint64_t>(reader_["size"].as<double>())) {}

  uint64_t size() const override { return size_; }

  void read(uint64_t offset, MutableByteView into) const override {
    const val view(typed_memory_view(into.size(), into.data()));
    // The worker holds the true cause, and reports that in place of this.
    if (!reader_.call<bool>("tryRead", static_cast<double>(offset), view)) {
      fail(ErrorKind::BadArgument, "A file could not be read");
    }
  }

 private:
  val reader_;
  uint64_t size_;
};

}  // namespace

Data data_from_reader(const val& reader) { return Data(std::make_shared<ReaderSource>(reader)); }

val copy_to_js(ByteView bytes) {
  return val(typed_memory_view(bytes.size(), bytes.data())).call<val>("slice");
}

}  // namespace bitpress::bindings
