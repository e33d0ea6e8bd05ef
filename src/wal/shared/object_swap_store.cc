#include <cstdint>
#include <utility>

#include "store/open_store.h"
#include "wal/shared/swap_store.h"

namespace skippr {
namespace {

class ObjectSwapStore final : public SwapStore {
 public:
  ObjectSwapStore(std::string folder, std::stop_token stop)
      : folder_(std::move(folder)), store_(open_store(folder_, {.stop = std::move(stop)})) {}

  std::string name_of(const std::string& name) const override { return folder_ + '/' + name; }
  std::size_t max_bytes() const override { return kMaxObjectBytes; }

  std::optional<Value> read(const std::string& name) override {
    return store_->get_versioned(name_of(name), kMaxObjectBytes);
  }

  void put(const std::string& name, std::string_view content) override {
    store_->put(name_of(name), content);
  }

  void remove(const std::string& name) override { store_->remove(name_of(name)); }

 private:
  static constexpr std::int64_t kMaxObjectBytes = 8 << 20;

  std::optional<std::string> try_to_swap(const std::string& name, std::string_view content,
                                         const std::string& version) override {
    return store_->put_if(name_of(name), content, version);
  }

  std::string folder_;
  std::unique_ptr<ObjectStore> store_;
};

}  // namespace

SwapStoreMaker object_swap_store(std::string folder) {
  return [folder = std::move(folder)](std::stop_token stop) {
    return std::make_unique<ObjectSwapStore>(folder, std::move(stop));
  };
}

}  // namespace skippr
