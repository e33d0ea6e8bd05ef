#include "simulation/sender.h"

#include <string>
#include <thread>
#include <utility>

namespace skippr::simulation {
namespace {

class Sending final : public Subscription {
 public:
  Sending(const std::vector<Records>& messages, Acknowledgement on_acknowledged, Intake& intake)
      : messages_(messages),
        on_acknowledged_(std::move(on_acknowledged)),
        intake_(intake),
        sent_(std::stoul(intake.position("sent").value_or("0"))) {}

  Flow pump(std::chrono::milliseconds poll_timeout) override {
    // The engine is impatient while another thread delivers. To keep silent until then puts their
    // calls in an order that repeats.
    if (poll_timeout < std::chrono::milliseconds(50)) {
      std::this_thread::yield();
      return Flow::kMore;
    }
    if (sent_ < messages_.size()) {
      Chunk chunk;
      chunk.set_text(to_json_lines(messages_[sent_++]));
      intake_.add({.stream = "t", .uri = "sender"}, std::move(chunk));
      intake_.settle({{"sent", std::to_string(sent_)}});
    }
    return Flow::kCaughtUp;
  }

  void acknowledge() override { on_acknowledged_(sent_); }

 private:
  const std::vector<Records>& messages_;
  Acknowledgement on_acknowledged_;
  Intake& intake_;
  std::size_t sent_;
};

class Sender final : public StreamSource {
 public:
  Sender(const std::vector<Records>& messages, Acknowledgement on_acknowledged)
      : messages_(messages), on_acknowledged_(std::move(on_acknowledged)) {}

  StreamTraits traits() const override { return {}; }
  void preview(Intake& /*intake*/) override {}
  std::string probe(Intake& /*intake*/) override { return {}; }

  std::unique_ptr<Subscription> subscribe(Intake& intake, bool /*once*/) override {
    return std::make_unique<Sending>(messages_, on_acknowledged_, intake);
  }

 private:
  const std::vector<Records>& messages_;
  Acknowledgement on_acknowledged_;
};

}  // namespace

std::unique_ptr<StreamSource> make_sender(const std::vector<Records>& messages,
                                          Acknowledgement on_acknowledged) {
  return std::make_unique<Sender>(messages, std::move(on_acknowledged));
}

}  // namespace skippr::simulation
