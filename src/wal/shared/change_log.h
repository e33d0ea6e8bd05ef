#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wal/shared/blobs.h"
#include "wal/shared/swap_store.h"

namespace skippr {

/// A SQLite database in a SwapStore, as an image and the changes since.
///
/// One value, the *head*, names the blobs that hold those, and has the latest changes itself.
/// Swapping it is the commit point, so a commit of any size is atomic, and fails for a writer that
/// has missed another's. A new image is stored before the changes grow many, which keeps the cost
/// of reading in step with the database and not with its past.
class ChangeLog {
 public:
  static constexpr const char* kHead = "journal";

  explicit ChangeLog(std::shared_ptr<SwapStore> store);

  std::string name() const { return store_->name_of(kHead); }

  struct Contents {
    /// Empty if nothing was ever appended.
    std::string_view image;
    /// In order.
    std::span<const std::string_view> changes;
  };

  /// Calls `load`, unless the log is just as this object last loaded or wrote it.
  void follow(const std::function<void(const Contents&)>& load);

  /// Commits `changes`, unless the log has moved on since this object last loaded or wrote it.
  /// `image` gives the database with them applied. After an exception they may have been committed,
  /// or may yet be, and this object must not append again.
  bool append(std::string_view changes, const std::function<std::string()>& image);

 private:
  struct Head {
    int format = 0;
    std::string writer;
    /// Counts the appends.
    std::int64_t sequence = 0;
    /// The last append before this writer's first.
    std::string previous_writer;
    std::int64_t previous_sequence = 0;
    /// The image, and then changes.
    std::vector<Blob> blobs;
    std::string recent;
    /// They are named until their removal is certain.
    std::vector<Blob> unused;
  };

  static std::string text_of(const Head& head);
  Head parse(const std::string& text) const;
  bool wants_image(std::size_t recent_bytes) const;
  bool fetch(std::span<const Blob> blobs);
  void absorb_small_blobs(Head& head);
  bool settle_refusal(const Head& sent, const Blob* stored);
  void remove_unused();

  std::shared_ptr<SwapStore> store_;
  std::string writer_;
  Head head_;
  /// Of `head_`, and empty if there is none. Unset while the caller's copy may not match it.
  std::optional<std::string> version_;
  /// What follow() has last read, by name, so that a reader fetches only what is new.
  std::map<std::string, std::string> fetched_;
};

}  // namespace skippr
