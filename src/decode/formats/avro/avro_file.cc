#include "decode/formats/avro/avro_file.h"

#include <fmt/format.h>

#include "avro/container.h"
#include "base/error.h"
#include "decode/formats/avro/batch_builder.h"
#include "decode/input/whole_file_reader.h"

namespace skippr {
namespace {

class AvroFile final : public WholeFileReader {
 public:
  explicit AvroFile(const InputFile& input)
      : WholeFileReader(input.file),
        container_(stream_file(input.file, position_), max_row_weight(input.limits)),
        builder_(container_.schema().root(), input.limits) {}

 private:
  Rows next_rows() override {
    const std::int64_t first = records_;
    try {
      while (!builder_.is_full()) {
        avro::Reader* record = container_.next_record();
        if (record == nullptr) break;
        builder_.append(*record);
        ++records_;
      }
    } catch (const Error& error) {
      throw error.kind() == ErrorKind::kSource ? error.at(fmt::format("record {}", records_ + 1))
                                               : error;
    }
    return records_ == first ? nullptr : builder_.finish();
  }

  Rows no_rows() override { return builder_.finish(); }

  double share_of(std::int64_t /*rows*/) const override {
    return static_cast<double>(position_) / static_cast<double>(size());
  }

  std::int64_t position_ = 0;
  avro::ContainerReader container_;
  AvroBatchBuilder builder_;
  std::int64_t records_ = 0;
};

}  // namespace

bool is_avro(std::string_view head) {
  // The mark's last byte is also Hive's delimiter. In Avro a small count follows it.
  if (!head.starts_with(avro::kMagic)) return false;
  const std::string_view rest = head.substr(avro::kMagic.size());
  return rest.empty() || static_cast<unsigned char>(rest.front()) < ' ' ||
         rest.contains("avro.schema");
}

std::unique_ptr<FileReader> open_avro_file(const InputFile& input) {
  return std::make_unique<AvroFile>(input);
}

}  // namespace skippr
