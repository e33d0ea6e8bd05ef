#include "parquet/pages/page_header.h"

#include <initializer_list>

#include <parquet/types.h>

#include "parquet/pages/crc32.h"

namespace skippr::pages {
namespace {

using parquet::Encoding;
using parquet::PageType;
using Fields = std::initializer_list<std::int32_t>;

// In Thrift's compact protocol, a field starts with the step from the last id and then its type.
constexpr unsigned kInt32 = 5;
constexpr unsigned kStruct = 12;
constexpr char kEndOfStruct = 0;

// The ids of PageHeader's fields.
constexpr unsigned kCrcField = 4;
constexpr unsigned kDataPageField = 5;
constexpr unsigned kDictionaryPageField = 7;

void begin_field(std::string& out, unsigned id_step, unsigned type) {
  out += static_cast<char>((id_step << 4U) | type);
}

/// Appends the fields of a struct that have the ids 1, 2 and so on, as zigzag varints.
void append_fields(std::string& out, Fields values) {
  for (const std::int32_t value : values) {
    begin_field(out, 1, kInt32);
    const std::uint32_t doubled = static_cast<std::uint32_t>(value) << 1U;
    std::uint32_t rest = value < 0 ? ~doubled : doubled;
    for (; rest >= 0x80; rest >>= 7U) out += static_cast<char>(rest | 0x80U);
    out += static_cast<char>(rest);
  }
}

std::string page_header(PageType::type type, std::int64_t plain_size, std::string_view compressed,
                        unsigned details_field, Fields details) {
  std::string header;
  append_fields(header, {type, static_cast<std::int32_t>(plain_size),
                         static_cast<std::int32_t>(compressed.size()),
                         static_cast<std::int32_t>(crc32(compressed))});
  begin_field(header, details_field - kCrcField, kStruct);
  append_fields(header, details);
  header.append(2, kEndOfStruct);
  return header;
}

}  // namespace

std::string data_page_header(const DataPage& page) {
  const Encoding::type values = page.uses_dictionary ? Encoding::RLE_DICTIONARY : Encoding::PLAIN;
  return page_header(PageType::DATA_PAGE, page.plain_size, page.compressed, kDataPageField,
                     {page.entries, values, Encoding::RLE, Encoding::RLE});
}

std::string dictionary_page_header(const ColumnChunk& chunk, std::string_view compressed) {
  return page_header(PageType::DICTIONARY_PAGE, std::ssize(chunk.dictionary.value()), compressed,
                     kDictionaryPageField, {chunk.dictionary_size, Encoding::PLAIN});
}

}  // namespace skippr::pages
