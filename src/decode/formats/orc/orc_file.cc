#include "decode/formats/orc/orc_file.h"

#include <algorithm>
#include <concepts>
#include <new>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <arrow/io/interfaces.h>
#include <fmt/format.h>
#include <orc/OrcFile.hh>

#include "base/text.h"
#include "decode/formats/orc/batch_builder.h"
#include "decode/input/whole_file_reader.h"
#include "io/arrow_status.h"

namespace skippr {
namespace {

class OrcInput final : public orc::InputStream {
 public:
  OrcInput(std::shared_ptr<arrow::io::RandomAccessFile> file, std::uint64_t size)
      : file_(std::move(file)), size_(size) {}

  std::uint64_t getLength() const override { return size_; }
  std::uint64_t getNaturalReadSize() const override { return 128 << 10; }
  const std::string& getName() const override { return name_; }

  void read(void* out, std::uint64_t length, std::uint64_t offset) override {
    if (offset > size_ || length > size_ - offset) throw orc::ParseError("it is cut short");
    check(file_->ReadAt(offset, length, /*allow_short_read=*/false, out), "read");
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::uint64_t size_;
  std::string name_ = "the file";
};

/// The library makes its buffers as large as a file tells it to.
class OrcPool final : public orc::MemoryPool {
 public:
  struct Refusal : std::bad_alloc {};

  explicit OrcPool(std::uint64_t max_bytes) : max_bytes_(max_bytes) {}

  char* malloc(std::uint64_t size) override {
    if (size > max_bytes_) throw Refusal();
    return new char[size];
  }

  void free(char* bytes) override { delete[] bytes; }

 private:
  std::uint64_t max_bytes_;
};

/// It holds a few rows at a time and the dictionaries of their stripe, but never a whole stripe.
class OrcFile final : public WholeFileReader {
 public:
  explicit OrcFile(const InputFile& input)
      : WholeFileReader(input.file),
        limits_(input.limits),
        pool_(kRowsPerBuffer * max_row_weight(limits_)) {
    guarded([&] {
      orc::ReaderOptions options;
      options.setMemoryPool(pool_);
      reader_ = orc::createReader(std::make_unique<OrcInput>(input.file, size()), options);
      require_credible_count(reader_->getNumberOfRows(), size());
      builder_.emplace(*reader_, limits_);
    });
  }

  std::vector<std::string> take_warnings() override {
    if (has_warned_ || builder_->cut_times() == 0) return {};
    has_warned_ = true;
    return {"some timestamps have digits below a microsecond, which are truncated"};
  }

 private:
  /// A buffer may also hold a dictionary, so it is allowed more than a row is.
  static constexpr int kRowsPerBuffer = 4;
  static constexpr std::uint64_t kMaxFetchedRows = 1024;

  /// Turns the library's exceptions into ours.
  void guarded(const std::invocable auto& step) {
    try {
      step();
    } catch (const Error&) {
      throw;
    } catch (const OrcPool::Refusal&) {
      throw_row_too_large(limits_);
    } catch (const std::exception& error) {
      const std::string_view reason = error.what();
      throw Error(ErrorKind::kSource, "cannot read it as ORC: " + printable(reason),
                  reason.contains("TZDIR")
                      ? "Its timestamps need the time zone database. Install the package tzdata, "
                        "or set TZDIR to a folder like /usr/share/zoneinfo."
                      : "Replace it with a whole copy, or leave it out with `exclude`.");
    }
  }

  Rows next_rows() override {
    const std::uint64_t first = rows_copied_;
    guarded([&] {
      while (!builder_->scale().is_batch_full() && (next_fetched_ < fetched_rows_ || fetch())) {
        builder_->append(*fetched_, next_fetched_++);
        ++rows_copied_;
      }
    });
    return rows_copied_ == first ? nullptr : builder_->finish();
  }

  /// False at the end.
  bool fetch() {
    const std::int64_t weight = builder_->scale().total() - weight_before_;
    weight_before_ += weight;
    // As many as the last rows suggest, but growing by steps, since they may mislead.
    const std::uint64_t count =
        std::clamp<std::uint64_t>(fetched_rows_ * RowScale::kBatchBytes / (weight + 1), 1,
                                  std::min((4 * fetched_rows_) + 1, kMaxFetchedRows));
    try {
      return fetch(count);
    } catch (const OrcPool::Refusal&) {
      fetched_.reset();
      rows_.reset();
      return fetch(1);
    }
  }

  bool fetch(std::uint64_t count) {
    if (!rows_) {
      rows_ = reader_->createRowReader(orc::RowReaderOptions());
      if (rows_copied_ > 0) rows_->seekToRow(rows_copied_);
    }
    if (!fetched_ || fetched_->capacity != count) fetched_ = rows_->createRowBatch(count);
    next_fetched_ = 0;
    fetched_rows_ = rows_->next(*fetched_) ? fetched_->numElements : 0;
    if (fetched_rows_ == 0 && rows_copied_ != reader_->getNumberOfRows()) {
      throw orc::ParseError("its stripes do not have the rows that its footer counts");
    }
    require_credible_count(rows_copied_, size());
    return fetched_rows_ > 0;
  }

  Rows no_rows() override { return builder_->finish(); }

  double share_of(std::int64_t rows) const override {
    return std::min(
        1.0, static_cast<double>(rows) / static_cast<double>(reader_->getNumberOfRows() + 1));
  }

  Limits limits_;
  OrcPool pool_;
  std::unique_ptr<orc::Reader> reader_;
  std::optional<OrcBatchBuilder> builder_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> fetched_;
  std::uint64_t fetched_rows_ = 0;
  std::uint64_t next_fetched_ = 0;
  std::uint64_t rows_copied_ = 0;
  /// Of the rows before those that were fetched last.
  std::int64_t weight_before_ = 0;
  bool has_warned_ = false;
};

}  // namespace

bool is_orc(std::string_view head) {
  // A chunk's header or a protobuf follows the mark, where `ORCID,name` goes on with text. The
  // first control character is Hive's delimiter.
  const auto is_binary = [](unsigned char byte) {
    return (byte < '\t' && byte != 1) || byte == 0x12;
  };
  return head.starts_with("ORC") && std::ranges::any_of(head.substr(0, 16), is_binary);
}

std::unique_ptr<FileReader> open_orc_file(const InputFile& input) {
  return std::make_unique<OrcFile>(input);
}

}  // namespace skippr
