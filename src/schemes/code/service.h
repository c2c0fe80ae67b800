#pragma once

#include "schemes/code/coders.h"
#include "schemes/scheme.h"

namespace leafd::code {

inline Error codes_off() {
  return {ErrorCode::disabled, "codes are off; set code.formats"};
}

// The scheme of unguessable codes. It draws IDs from an ordinary tag, and writes each as a code.
// While it has no formats, it answers as a scheme that is off.
class Service final : public Scheme {
 public:
  // `segments` must serve the formats' tags. It and `timer` must outlive every request.
  Service(Scheme& segments, Worker& timer, Fingerprints fingerprints, Duration refresh)
      : segments_(segments), timer_(timer), coders_(std::move(fingerprints), refresh) {}

  Coders& coders() { return coders_; }

  SchemeStatus status() const override;
  std::vector<std::string> counter_names() const override { return coders_.names(); }
  std::optional<CounterStatus> counter(std::string_view name) const override;
  Status check_key(std::string_view name) const override;
  std::optional<Ids> try_draw(std::string_view name, std::int64_t count) override;
  void draw(const Draw& request, const Completion<Ids>& done) override;
  KeepTime keep_time(std::string_view name) override;
  IdWriter writer_for(std::string_view name) override;
  // The only command is `decode`.
  Result<Command> parse_command(std::string_view verb, const std::string& name,
                                std::string_view query) override;

 private:
  struct Order;
  using OrderPointer = std::shared_ptr<Order>;

  Result<Coder*> coder_of(std::string_view name) const;
  void top_up(const OrderPointer& order);
  void wait_for_ids(const OrderPointer& order);
  void hand_out(const OrderPointer& order);

  Scheme& segments_;
  Worker& timer_;
  std::atomic<std::int64_t> issued_ = 0;
  Coders coders_;
};

}  // namespace leafd::code
