// delay-proxy SERVER_PORT MILLISECONDS: puts a server on loopback that far away. It prints its own
// port, and runs until it is killed.

#include <unistd.h>

#include <iostream>

#include "support/fault_proxy.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  leafd::test::FaultProxy proxy(static_cast<std::uint16_t>(std::atoi(argv[1])));
  proxy.delay(std::chrono::milliseconds(std::atoi(argv[2])));
  std::cout << proxy.port() << std::endl;
  return ::pause();
}
