#include "sources/kafka/message_search.h"

#include <chrono>

#include <fmt/format.h>

#include "base/error.h"
#include "base/stop.h"

namespace skippr::kafka {

bool search_messages(const Settings& settings, Offsets starts, const Offsets& ends,
                     const MessageTest& test) {
  constexpr std::chrono::milliseconds kPollTimeout{100};
  std::erase_if(starts, [&](const auto& start) { return start.second >= ends.at(start.first); });
  if (starts.empty()) return false;
  Client client(settings);
  client.assign(starts);
  for (std::chrono::milliseconds waited{}; !starts.empty();) {
    throw_if_stopped(settings.stop);
    Client::Event event = client.poll({});
    if (event == Client::Event::kNothing) event = client.poll(kPollTimeout);
    if (event == Client::Event::kNothing) {
      waited += kPollTimeout;
      if (waited > settings.timeout) client.give_up("message of those that remain");
      continue;
    }
    waited = {};
    const Message& message = client.message();
    if (event == Client::Event::kOffsetLost) {
      throw Error(ErrorKind::kRetryable,
                  fmt::format("{}, partition {}, has lost messages while it was read",
                              message.topic, message.partition),
                  "Sync again.");
    }
    const PartitionId id(message.topic, message.partition);
    const bool is_message = event == Client::Event::kMessage;
    if (is_message && message.offset < ends.at(id) && test(message)) return true;
    const std::int64_t next = message.offset + (is_message ? 1 : 0);
    if (next >= ends.at(id) && starts.erase(id) > 0) client.pause(id);
  }
  return false;
}

}  // namespace skippr::kafka
