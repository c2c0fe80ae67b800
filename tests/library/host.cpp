// library-host DB STATE_DIR: a program that links the library, and reports on its own signals.

#include <unistd.h>

#include <csignal>
#include <iostream>

#include "leafd/allocator.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  leafd::set_log_handler([](const std::string& level, const std::string& message) {
    std::cerr << "handler: " + level + " " + message + "\n";
  });
  const leafd::Allocator ids({{"db", argv[1]}, {"state_dir", argv[2]}, {"log.level", "info"}});
  std::cout << "ID " << ids.tag("order").next() << '\n';
  if (std::signal(SIGPIPE, SIG_DFL) == SIG_DFL) std::cout << "SIGPIPE is as it was\n";

  // If one of the library's threads accepted this signal, it would end the process.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  ::kill(::getpid(), SIGTERM);
  if (int signal = 0; sigwait(&signals, &signal) == 0) std::cout << "received SIGTERM\n";
  return 0;
}
