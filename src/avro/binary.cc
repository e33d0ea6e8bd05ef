#include "avro/binary.h"

#include <utility>

#include "avro/damage.h"
#include "base/text.h"

namespace skippr::avro {

void write_long(std::string& out, std::int64_t value) {
  auto zigzag = (static_cast<std::uint64_t>(value) << 1) ^ static_cast<std::uint64_t>(value >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) out.push_back(static_cast<char>(zigzag | 0x80));
  out.push_back(static_cast<char>(zigzag));
}

void write_bytes(std::string& out, std::string_view bytes) {
  write_long(out, std::ssize(bytes));
  out += bytes;
}

std::int32_t Reader::read_int() {
  const std::int64_t value = read_long();
  if (!std::in_range<std::int32_t>(value)) throw_damaged("an Avro int has more than 32 bits");
  return static_cast<std::int32_t>(value);
}

std::string_view Reader::read_bytes(const Type& type) {
  switch (type.kind) {
    case Kind::kEnum: return type.symbols[read_index(type.symbols.size(), "enum has no symbol")];
    case Kind::kFixed: return read_fixed(type.size);
    default: return read_bytes();
  }
}

std::size_t Reader::read_index(std::size_t count, std::string_view fault) {
  const std::int64_t index = read_long();
  if (static_cast<std::uint64_t>(index) >= count) throw_damaged("an Avro {} {}", fault, index);
  return index;
}

void Reader::throw_endless_number() { throw_damaged("an Avro number does not end"); }

bool Reader::fetch(std::size_t size) {
  // The window grows only as bytes come, so a false size costs no memory.
  constexpr std::size_t kStepBytes = 32 << 10;
  if (stream_ == nullptr) return false;
  window_.erase(0, window_.size() - rest_.size());
  for (std::size_t count = kStepBytes; count == kStepBytes && window_.size() < size;) {
    const std::size_t held = window_.size();
    window_.resize(held + kStepBytes);
    count = stream_->read(window_.data() + held, kStepBytes);
    window_.resize(held + count);
    fetched_ += static_cast<std::int64_t>(count);
  }
  rest_ = window_;
  return rest_.size() >= size;
}

void Reader::require(std::int64_t size) {
  if (size < 0) throw_damaged("an Avro value has a negative size");
  if (std::cmp_greater(size, max_bytes_)) {
    throw Error(
        ErrorKind::kSource,
        fmt::format("an Avro value or block is larger than {}", counted(max_bytes_, "byte")),
        "Unless the file is damaged, raise the pipeline's max_record_bytes.");
  }
  if (!fetch(size)) throw_damaged("the Avro data is cut short");
}

}  // namespace skippr::avro
