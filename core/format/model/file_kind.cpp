#include "core/format/model/file_kind.h"

#include <algorithm>
#include <cctype>
#include <string_view>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace bitpress {
namespace {

using namespace std::string_view_literals;

constexpr size_t kHeadBytes = 512;
constexpr std::string_view kConvert = "Convert it to .tflite first.";

struct Mark {
  size_t position;
  std::string_view bytes;
  std::string_view kind;
  std::string_view advice;
};

constexpr Mark kMarks[] = {
    {0, "version https://git-lfs", "a Git LFS pointer", "Run 'git lfs pull' to fetch the model."},
    {0, "/annex/objects/", "a git-annex pointer", "Run 'git annex get' to fetch the model."},
    {0, "\x89HDF", "a Keras (HDF5) model", kConvert},
    {30, "metadata.json", "a Keras model", kConvert},
    {30, "config.json", "a Keras model", kConvert},
    {0, "PK\x03\x04", "a ZIP archive, such as a PyTorch checkpoint or a MediaPipe .task bundle",
     "Unpack a .tflite from it, or convert it."},
    {2, "PK\x03\x04", "a MediaPipe .task bundle", "It is a ZIP archive: unpack a .tflite from it."},
    {4, "PK\x03\x04", "a MediaPipe .task bundle", "It is a ZIP archive: unpack a .tflite from it."},
    {0, "\x1F\x8B", "a gzip archive", "Unpack it first."},
    {0, "LITERTLM", "a .litertlm container", "Only quantize and inspect take one."},
    {0, "GGUF", "a GGUF model", kConvert},
    {4, "ORTM", "an ONNX Runtime model", kConvert},
    {4, "ET12", "an ExecuTorch model", kConvert},
    {0, "\x93NUMPY", "a NumPy array", "Give it as calibration data."},
    {0, "\x89PNG", "a PNG image", "Give it as calibration data."},
    {0, "\xFF\xD8\xFF", "a JPEG image", "Give it as calibration data."},
    {5, "\0\0\0{\""sv, "a safetensors file", kConvert},
    // Protocol buffers have no mark, but these two open with a version and then a known field.
    {0, "\x08\x01\x12", "a TensorFlow SavedModel", kConvert},
};

bool is_onnx(std::string_view head) {
  return head.size() > 2 && head[0] == '\x08' && head[1] > 1 && head[1] < 32 &&
         "\x12\x1A\x22\x28\x32\x3A\x42"sv.contains(head[2]);
}

bool is_html(std::string head) {
  for (char& letter : head) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return head.contains("<!doctype html") || head.contains("<html");
}

[[noreturn]] void refuse(std::string_view kind, std::string_view advice) {
  fail(ErrorKind::Malformed, "This is ", kind, ", not a .tflite model. ", advice);
}

}  // namespace

std::string head_of(const Data& file, size_t size_bytes) {
  std::string head(std::min<uint64_t>(file.size(), size_bytes), '\0');
  file.read(0, {reinterpret_cast<uint8_t*>(head.data()), head.size()});
  return head;
}

void check_file_size(const Data& file) {
  if (file.size() > limits::kFileBytes) {
    fail(ErrorKind::Limit, "The file has ", file.size(), " bytes; the limit is ",
         limits::kFileBytes);
  }
}

void require_tflite(const Data& file) {
  check_file_size(file);
  const std::string head = head_of(file, kHeadBytes);
  const auto has = [&](size_t position, std::string_view bytes) {
    return position < head.size() && std::string_view(head).substr(position).starts_with(bytes);
  };
  if (has(4, "TFL3")) return;
  if (head.empty()) fail(ErrorKind::Malformed, "The model file is empty");
  for (const Mark& mark : kMarks) {
    if (has(mark.position, mark.bytes)) refuse(mark.kind, mark.advice);
  }
  if (is_onnx(head)) refuse("an ONNX model", kConvert);
  if (is_html(head))
    refuse("an HTML page", "Download the file itself, not the page that shows it.");
  if (has(0, "{") || has(0, "[")) refuse("JSON text", "Give the model's own file.");
  if (head.size() < 8) {
    fail(ErrorKind::Malformed, "This is not a .tflite model, or is truncated: it ends at byte ",
         head.size());
  }
  fail(ErrorKind::Malformed, "This is not a .tflite model: bytes 4 to 7 are not 'TFL3'");
}

}  // namespace bitpress
