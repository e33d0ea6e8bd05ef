#include "parquet/pages/column_encoder.h"

#include <limits>
#include <utility>

#include <arrow/extension_type.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/format.h>
#include <parquet/schema.h>

#include "base/error.h"
#include "parquet/pages/value_encoder.h"

namespace skippr::pages {
namespace {

/// Rows are taken so many at a time, or fewer if they are long. A page ends only between slices.
constexpr std::int64_t kSliceRows = 4096;
constexpr std::int64_t kSliceBytes = 512 << 10;
constexpr std::int64_t kFirstSliceRows = 64;
/// A page of this size is still in the processor's cache when it is compressed.
constexpr std::size_t kPageBytes = 224 << 10;
constexpr std::size_t kPageEntries = 128 << 10;
/// After a chunk that had no use for a dictionary, the next ones try none for so many entries.
constexpr std::int64_t kEntriesPerTrial = 64 << 10;

void append_levels(std::string& page, std::span<const std::uint8_t> levels, unsigned highest) {
  if (highest == 0) return;
  std::string encoded;
  append_hybrid(encoded, levels, std::bit_width(highest));
  const auto size = static_cast<std::uint32_t>(encoded.size());
  page.append(reinterpret_cast<const char*>(&size), sizeof size).append(encoded);
}

template <typename Reader>
class Encoder final : public ColumnEncoder {
 public:
  Encoder(Shredder shredder, int width, Compressor& compressor, WasteBudget& budget)
      : shredder_(std::move(shredder)),
        width_(width),
        compressor_(compressor),
        effort_(compressor, budget) {}

  void add(const arrow::RecordBatch& batch, const Spawn& spawn) override {
    Picks picks;
    for (std::int64_t first = 0; first < batch.num_rows();) {
      if (values_.page_bytes() >= kPageBytes || levels_.definition.size() >= kPageEntries) {
        spawn(end_page(/*is_last=*/false));
      }
      const std::int64_t rows = std::min(slice_rows_, batch.num_rows() - first);
      const std::size_t before = values_.buffered_bytes();
      shredder_.shred(batch, first, static_cast<std::int32_t>(rows), levels_, picks);
      values_.add(picks);
      chunk_.nulls -= std::ssize(picks.places);
      first += rows;
      const auto bytes = static_cast<std::int64_t>(values_.buffered_bytes() - before);
      slice_rows_ = std::clamp<std::int64_t>(rows * kSliceBytes / std::max<std::int64_t>(bytes, 1),
                                             1, kSliceRows);
    }
  }

  std::int64_t buffered_bytes() const override {
    std::size_t bytes =
        values_.buffered_bytes() + levels_.definition.size() + levels_.repetition.size();
    for (const DataPage& page : chunk_.pages) bytes += page.compressed.size();
    return static_cast<std::int64_t>(bytes);
  }

  std::int64_t dictionary_bytes() const override {
    return static_cast<std::int64_t>(values_.dictionary_bytes());
  }

  ColumnChunk finish() override {
    end_page(/*is_last=*/true)();
    std::move(values_).finish(chunk_);
    const bool tries_dictionary = chunk_.dictionary || entries_since_trial_ >= kEntriesPerTrial;
    if (tries_dictionary) entries_since_trial_ = 0;
    values_ = {width_, tries_dictionary};
    return std::exchange(chunk_, {});
  }

 private:
  /// Returns the task that completes it.
  std::move_only_function<void()> end_page(bool is_last) {
    std::string body;
    append_levels(body, levels_.repetition, shredder_.max_repetition());
    append_levels(body, levels_.definition, shredder_.max_definition());
    const bool uses_dictionary = values_.end_page(body, is_last);
    if (std::cmp_greater(body.size(), std::numeric_limits<std::int32_t>::max() / 2)) {
      throw Error(ErrorKind::kSource, "a few rows of one column are larger than 1 GB",
                  "Split the largest records, or lower chunk_bytes.");
    }
    const auto entries = static_cast<std::int32_t>(levels_.definition.size());
    chunk_.nulls += entries;
    entries_since_trial_ += entries;
    levels_.definition.clear();
    levels_.repetition.clear();
    DataPage& page = chunk_.pages.emplace_back("", std::ssize(body), entries, uses_dictionary);
    std::optional<std::string> tried = effort_.try_out(body);
    const Effort effort = tried ? Effort::kUsual : effort_.choose(body);
    return [this, &page, effort, tried = std::move(tried), body = std::move(body)] mutable {
      page.compressed = tried ? *std::move(tried) : compressor_.compress(body, effort);
    };
  }

  Shredder shredder_;
  int width_;
  Compressor& compressor_;
  EffortChooser effort_;
  std::int64_t slice_rows_ = kFirstSliceRows;
  Levels levels_;
  ValueEncoder<Reader> values_{width_, /*tries_dictionary=*/true};
  std::int64_t entries_since_trial_ = 0;
  ColumnChunk chunk_;
};

}  // namespace

std::unique_ptr<ColumnEncoder> make_column_encoder(Shredder shredder,
                                                   const parquet::ColumnDescriptor& column,
                                                   Compressor& compressor, WasteBudget& budget) {
  const auto make = [&]<typename Reader>(std::type_identity<Reader>) {
    return std::make_unique<Encoder<Reader>>(std::move(shredder), column.type_length(), compressor,
                                             budget);
  };
  using Id = arrow::Type;
  const arrow::DataType& type = shredder.type();
  switch (type.storage_id()) {
    case Id::BOOL: return make(std::type_identity<Booleans>());
    case Id::INT32:
    case Id::DATE32: return make(std::type_identity<Numbers<std::int32_t>>());
    case Id::TIMESTAMP:
      // Parquet has no unit of seconds, so those would need converting.
      if (static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::SECOND) break;
      [[fallthrough]];
    case Id::INT64:
    case Id::TIME64: return make(std::type_identity<Numbers<std::int64_t>>());
    case Id::FLOAT: return make(std::type_identity<Numbers<float>>());
    case Id::DOUBLE: return make(std::type_identity<Numbers<double>>());
    case Id::STRING:
    case Id::BINARY: return make(std::type_identity<Strings>());
    case Id::FIXED_SIZE_BINARY: return make(std::type_identity<FixedStrings>());
    case Id::DECIMAL128:
      switch (column.physical_type()) {
        case parquet::Type::INT32: return make(std::type_identity<Numbers<std::int32_t, 16>>());
        case parquet::Type::INT64: return make(std::type_identity<Numbers<std::int64_t, 16>>());
        default: return make(std::type_identity<WideDecimals>());
      }
    default: break;
  }
  throw Error(ErrorKind::kConfig, fmt::format("the column {} has the type {}, which no table has",
                                              column.path()->ToDotString(), type.ToString()));
}

}  // namespace skippr::pages
