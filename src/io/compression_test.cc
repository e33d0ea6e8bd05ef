#include "io/compression.h"

#include <random>
#include <string>

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <gtest/gtest.h>
#include <zlib.h>

#include "testing/errors.h"

namespace skippr {
namespace {

using testing::fails_with;

/// How much compressed input the stream takes at a time.
constexpr std::size_t kBlockBytes = 64 << 10;

/// One member, made by zlib, whose header has every optional field.
std::string gzip(std::string text, int level = Z_DEFAULT_COMPRESSION, int strategy = Z_FILTERED) {
  const auto bytes = [](std::string& string) { return reinterpret_cast<Bytef*>(string.data()); };
  std::string field = "field";
  gz_header header{.extra = bytes(field),
                   .extra_len = 5,
                   .name = bytes(field),
                   .comment = bytes(field),
                   .hcrc = 1};
  std::string packed((2 * text.size()) + 100, '\0');
  z_stream stream{.next_in = bytes(text),
                  .avail_in = static_cast<uInt>(text.size()),
                  .next_out = bytes(packed),
                  .avail_out = static_cast<uInt>(packed.size())};
  EXPECT_EQ(deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 8, strategy), Z_OK);
  EXPECT_EQ(deflateSetHeader(&stream, &header), Z_OK);
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string unpack(std::string packed, std::size_t step = 4096) {
  std::int64_t position = 0;
  const auto stream = decompress(stream_file(std::make_shared<arrow::io::BufferReader>(
                                                 arrow::Buffer::FromString(std::move(packed))),
                                             position),
                                 Compression::kGzip);
  std::string content;
  std::string part(step, '\0');
  while (const std::size_t count = stream->read(part.data(), step)) content.append(part, 0, count);
  return content;
}

std::string numbers(std::size_t count) {
  std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): repeatable
  std::string text;
  while (count-- > 0) text += "{\"n\":" + std::to_string(random() % 100'000) + "}\n";
  return text;
}

TEST(Gzip, EveryKindOfBlockIsReadInStepsOfAnySize) {
  const std::string text = numbers(30'000) + std::string(100'000, ' ');
  for (const std::string& packed : {gzip(text, 0), gzip(text, 1, Z_FIXED), gzip(text)}) {
    for (const std::size_t step : {7, 32'768, 100'000, 1 << 20}) {
      EXPECT_TRUE(unpack(packed, step) == text) << step;
    }
  }
}

TEST(Gzip, MembersFollowEachOtherWithOrWithoutZeros) {
  const std::string zeros(3, '\0');
  EXPECT_EQ(unpack(gzip("a") + gzip("") + gzip("b") + zeros + gzip("c") + zeros), "abc");
}

TEST(Gzip, AMemberMayStraddleTwoBlocksAtAnyByte) {
  const std::string text = numbers(40);
  const std::string member = gzip(text);
  for (std::size_t before = 0; before <= member.size(); ++before) {
    std::string packed = gzip("");
    packed.resize(kBlockBytes - before);
    ASSERT_EQ(unpack(packed.append(member).append(member)), text + text) << before;
  }
}

TEST(Gzip, ACutAtAnyByteIsNoticed) {
  const std::string member = gzip(numbers(40));
  for (std::size_t size = 1; size < member.size(); ++size) {
    ASSERT_THAT([&] { unpack(member + member.substr(0, size)); },
                fails_with(ErrorKind::kSource, "the gzip data is truncated"))
        << size;
  }
}

TEST(Gzip, NoFlippedBitChangesTheContentUnnoticed) {
  const std::string text = numbers(40);
  const std::string member = gzip(text);
  for (std::size_t bit = 16; bit < 8 * member.size(); ++bit) {
    std::string damaged = member;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    try {
      ASSERT_EQ(unpack(damaged), text) << bit;
    } catch (const Error& error) {
      ASSERT_THAT(error.message(), ::testing::StartsWith("the gzip data is ")) << bit;
    }
  }
}

TEST(Gzip, DamageIsNamed) {
  const std::string member = gzip("text");
  const auto expect_damage = [](const std::string& packed, const std::string& how) {
    EXPECT_THAT([&] { unpack(packed); }, fails_with(ErrorKind::kSource, "is damaged (" + how));
  };
  const auto with = [&](std::size_t at, char byte) {
    return std::string(member).replace(at, 1, 1, byte);
  };
  expect_damage(member + "ab", "what follows a member is not gzip");
  expect_damage(member + "more garbage than a header", "what follows a member is not gzip");
  expect_damage(with(2, 7), "a header has an unknown method");
  expect_damage(with(3, 0x20), "a header has an unknown method or flag");
  expect_damage(with(10 + 2, 'x'), "a checksum");             // Of the header.
  expect_damage(with(member.size() - 5, 'x'), "a checksum");  // Of the content.
  expect_damage(with(member.size() - 1, 'x'), "a checksum");  // The length.
}

TEST(Decompress, InMemoryStopsAtTheLimit) {
  const std::string text = numbers(3000);
  EXPECT_EQ(decompress(gzip(text), Compression::kGzip, text.size()), text);
  EXPECT_EQ(decompress(gzip(text), Compression::kGzip, text.size() - 1), std::nullopt);
  EXPECT_EQ(decompress_snappy("\x02\x04hi", 2), "hi");
  EXPECT_EQ(decompress_snappy("\x02\x04hi", 1), std::nullopt);
}

TEST(Decompress, RawDeflateEndsWithItsLastBlock) {
  // Avro's Python writers leave a part of zlib's checksum there.
  EXPECT_EQ(decompress(std::string("\xcb\xc8\x04\x00\x01\x3b", 6), Compression::kRawDeflate, 9),
            "hi");
}

}  // namespace
}  // namespace skippr
