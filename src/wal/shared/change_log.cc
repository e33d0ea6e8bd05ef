#include "wal/shared/change_log.h"

#include <algorithm>
#include <ranges>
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
              {"previous_writer", head.previous_writer},
              {"previous_sequence", head.previous_sequence},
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
  json.at("previous_writer").get_to(head.previous_writer);
  json.at("previous_sequence").get_to(head.previous_sequence);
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

/// False if one is missing.
bool ChangeLog::fetch(std::span<const Blob> blobs) {
  std::erase_if(fetched_, [&](const auto& entry) {
    return !std::ranges::contains(blobs, entry.first, &Blob::name);
  });
  std::vector<Blob> wanted(blobs.begin(), blobs.end());
  std::erase_if(wanted, [&](const Blob& blob) { return fetched_.contains(blob.name); });
  auto contents = read_blobs(*store_, wanted);
  if (!contents) return false;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    fetched_.emplace(wanted[index].name, std::move((*contents)[index]));
  }
  return true;
}

void ChangeLog::follow(const std::function<void(const Contents&)>& load) {
  for (std::string tried;;) {
    const auto value = store_->read(kHead);
    const std::string version = value ? value->version : "";
    if (version == version_) return;
    Head head = value ? parse(value->content) : Head();
    if (fetch(head.blobs)) {
      std::vector<std::string_view> contents;
      contents.reserve(head.blobs.size() + 1);
      for (const Blob& blob : head.blobs) contents.emplace_back(fetched_.at(blob.name));
      contents.emplace_back(head.recent);
      load({contents.front(), std::span(contents).subspan(1)});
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
  return changed >= head_.blobs.front().bytes;
}

/// Joins the last blobs to `head.recent`, up to one that is much larger than all after it. So a
/// change is written again only a few times, however large the image is.
void ChangeLog::absorb_small_blobs(Head& head) {
  auto first = head.blobs.end() - 1;
  for (std::int64_t bytes = first->bytes + std::ssize(head.recent);
       first - 1 != head.blobs.begin() && first[-1].bytes <= 2 * bytes; bytes += first->bytes) {
    --first;
  }
  const std::span small(first, head.blobs.end());
  const auto contents = read_blobs(*store_, small);
  if (!contents) throw superseded(name());
  for (const std::string& changes : *contents | std::views::reverse) {
    head.recent = sqlite::join_changes(changes, head.recent);
  }
  head.unused.append_range(small);
  head.blobs.erase(first, head.blobs.end());
}

bool ChangeLog::append(std::string_view changes, const std::function<std::string()>& image) {
  const std::string version = std::exchange(version_, std::nullopt).value();
  fetched_.clear();
  Head next = head_;
  next.format = kFormatVersion;
  ++next.sequence;
  next.recent = sqlite::join_changes(head_.recent, changes);
  if (head_.writer != writer_) {
    next.previous_writer = std::exchange(next.writer, writer_);
    next.previous_sequence = head_.sequence;
    next.unused.push_back(find_blob(*store_, blob_name(next.sequence, head_.writer)));
  }
  const bool stores_image = wants_image(next.recent.size());
  const bool stores_blob = stores_image || next.recent.size() > kMaxRecentBytes;
  if (stores_image) next.unused.append_range(std::exchange(next.blobs, {}));
  if (stores_blob) {
    if (next.blobs.size() >= kMaxBlobs) absorb_small_blobs(next);
    const std::string recent = std::exchange(next.recent, {});
    next.blobs.push_back(
        put_blob(*store_, blob_name(next.sequence, writer_), stores_image ? image() : recent));
  }

  version_ = store_->swap(kHead, text_of(next), version);
  if (!version_) return settle_refusal(next, stores_blob ? &next.blobs.back() : nullptr);
  head_ = std::move(next);
  remove_unused();
  return true;
}

/// Whether `sent` took effect after all, and another writer has gone on from it.
bool ChangeLog::settle_refusal(const Head& sent, const Blob* stored) {
  const auto value = store_->read(kHead);
  const Head now = value ? parse(value->content) : Head();
  head_.unused.clear();
  if (stored != nullptr && !std::ranges::contains(now.blobs, stored->name, &Blob::name)) {
    head_.unused.push_back(*stored);
    remove_unused();
  }
  // A takeover that has been taken over is worth nothing.
  if (head_.writer != writer_) return false;
  if (now.previous_writer != writer_) {
    throw Error(ErrorKind::kOutcomeUnknown,
                fmt::format("other processes have taken over {} during a commit", name()),
                "Run again; the next run finds out what was committed.");
  }
  if (now.previous_sequence != sent.sequence) return false;
  head_ = sent;
  version_ = "no such version";
  return true;
}

void ChangeLog::remove_unused() try {
  for (; !head_.unused.empty(); head_.unused.pop_back()) remove_blob(*store_, head_.unused.back());
} catch (const Error&) {
  // The next append tries again.
}

}  // namespace skippr
