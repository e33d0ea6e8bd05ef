#pragma once

#include <string>
#include <utility>

#include "connector/intake.h"

namespace skippr::kafka {

/// One of a stream's positions, which is settled again only when it has changed.
class StoredText {
 public:
  StoredText(const Intake& intake, const std::string& kind, const std::string& stream)
      : key_(kind + '/' + stream), text_(intake.position(key_).value_or("")) {}

  /// Empty if there is none.
  const std::string& get() const { return text_; }

  void set(std::string_view text) {
    has_changed_ |= text != text_;
    text_ = text;
  }

  void add_to(Positions& positions) {
    if (std::exchange(has_changed_, false)) positions[key_] = text_;
  }

 private:
  std::string key_;
  std::string text_;
  bool has_changed_ = false;
};

}  // namespace skippr::kafka
