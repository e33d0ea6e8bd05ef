#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "store/object_store.h"

namespace skippr {

/// Named values on a server that can compare and swap. Reads see every earlier write. Thread-safe.
class SwapStore {
 public:
  using Value = VersionedContent;

  virtual ~SwapStore() = default;

  /// A value's place, as people know it.
  virtual std::string name_of(const std::string& name) const = 0;

  /// The size of the largest value.
  virtual std::size_t max_bytes() const = 0;

  virtual std::optional<Value> read(const std::string& name) = 0;
  virtual void put(const std::string& name, std::string_view content) = 0;

  /// A missing value is no error.
  virtual void remove(const std::string& name) = 0;

  /// Replaces `version`, or with an empty one creates the value, and returns the new version.
  /// Nothing if the value is another's: this write has then been refused, or overwritten at once.
  /// After an exception it may yet take effect. `content` must differ from all the value has held.
  std::optional<std::string> swap(const std::string& name, std::string_view content,
                                  const std::string& version);

 private:
  /// Nothing if the condition did not hold, which a request that is sent twice can find too.
  virtual std::optional<std::string> try_to_swap(const std::string& name, std::string_view content,
                                                 const std::string& version) = 0;
};

/// Makes a store whose calls throw kInterrupted after the stop. It sends no request yet.
using SwapStoreMaker = std::function<std::unique_ptr<SwapStore>(std::stop_token)>;

/// The objects in `folder`, a URI of any store.
SwapStoreMaker object_swap_store(std::string folder);

/// Items whose keys begin with `prefix`. The first write creates the table if need be.
SwapStoreMaker dynamodb_swap_store(std::string table, std::string region, std::string prefix);

}  // namespace skippr
