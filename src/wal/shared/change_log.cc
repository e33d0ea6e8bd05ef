#include "wal/shared/change_log.h"

#include <utility>

#include <arrow/util/base64.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/checksum.h"
#include "base/random.h"
#include "io/sqlite_memory.h"
#include "wal/journal.h"

namespace skippr {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Blob, name, parts, bytes, checksum)

namespace {

using Json = nlohmann::json;

/// Every commit writes these again, and DynamoDB charges by the kilobyte.
constexpr std::size_t kMaxRecentBytes = 16 << 10;
constexpr std::size_t kMaxBlobs = 32;

/// An append stores one blob at most, so a writer that died can have left only the next one.
std::string blob_name(std::int64_t sequence, const std::string& writer) {
  return fmt::format("journal-{:012}-{}", sequence, writer);
}

}  // namespace

ChangeLog::ChangeLog(std::shared_ptr<SwapStore> store)
    : store_(std::move(store)), writer_(fmt::format("{:016x}", random_bits())) {}

std::string ChangeLog::text_of(const Head& head) {
  return Json{{"format", head.format},
              {"writer", head.writer},
              {"sequence", head.sequence},
              {"blobs", head.blobs},
              {"recent", arrow::util::base64_encode(head.recent)},
              {"checksum", Checksum::of(head.recent)},
              {"unused", head.unused}}
      .dump();
}

ChangeLog::Head ChangeLog::parse(const std::string& text) const try {
  const Json json = Json::parse(text);
  Head head{.format = json.at("format")};
  require_known_format(head.format, name());
  json.at("writer").get_to(head.writer);
  json.at("sequence").get_to(head.sequence);
  json.at("blobs").get_to(head.blobs);
  json.at("unused").get_to(head.unused);
  head.recent = arrow::util::base64_decode(json.at("recent").get<std::string>()).ValueOr("");
  if (head.blobs.empty() || Checksum::of(head.recent) != json.at("checksum").get<std::uint64_t>()) {
    throw_damaged(*store_, kHead);
  }
  return head;
} catch (const Json::exception&) {
  throw_damaged(*store_, kHead);
}

void ChangeLog::follow(const std::function<void(const Contents&)>& load) {
  for (std::string tried;;) {
    const auto value = store_->read(kHead);
    const std::string version = value ? value->version : "";
    if (version == version_) return;
    Head head = value ? parse(value->content) : Head();
    if (auto blobs = read_blobs(*store_, head.blobs)) {
      blobs->push_back(head.recent);
      load({blobs->front(), std::span(*blobs).subspan(1)});
      head_ = std::move(head);
      version_ = version;
      return;
    }
    // A blob goes only after the head has let go of it.
    if (std::exchange(tried, version) == version) throw_damaged(*store_, "journal-*");
  }
}

bool ChangeLog::wants_image(std::size_t recent_bytes) const {
  // Changes fit only the tables of the image that they follow.
  if (head_.format != kFormatVersion) return true;
  if (recent_bytes <= kMaxRecentBytes) return false;
  auto changed = static_cast<std::int64_t>(recent_bytes);
  for (const Blob& blob : std::span(head_.blobs).subspan(1)) changed += blob.bytes;
  return head_.blobs.size() >= kMaxBlobs || changed >= head_.blobs.front().bytes;
}

bool ChangeLog::append(std::string_view changes, const std::function<std::string()>& image) {
  const std::string version = std::exchange(version_, std::nullopt).value();
  Head next = head_;
  next.format = kFormatVersion;
  next.writer = writer_;
  ++next.sequence;
  next.recent = sqlite::join_changes(head_.recent, changes);
  if (!head_.writer.empty() && head_.writer != writer_) {
    next.unused.push_back(find_blob(*store_, blob_name(next.sequence, head_.writer)));
  }
  const bool stores_image = wants_image(next.recent.size());
  const bool stores_blob = stores_image || next.recent.size() > kMaxRecentBytes;
  if (stores_image) next.unused.append_range(std::exchange(next.blobs, {}));
  if (stores_blob) {
    const std::string recent = std::exchange(next.recent, {});
    next.blobs.push_back(
        put_blob(*store_, blob_name(next.sequence, writer_), stores_image ? image() : recent));
  }

  version_ = store_->swap(kHead, text_of(next), version);
  if (version_) {
    head_ = std::move(next);
  } else {
    head_.unused.clear();
    if (stores_blob) head_.unused.push_back(next.blobs.back());
  }
  remove_unused();
  return version_.has_value();
}

void ChangeLog::remove_unused() try {
  for (; !head_.unused.empty(); head_.unused.pop_back()) remove_blob(*store_, head_.unused.back());
} catch (const Error&) {
  // The next append tries again.
}

}  // namespace skippr
