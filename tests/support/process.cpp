#include "support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/file.h"
#include "support/checks.h"

namespace leafd::test {

static std::string program_path(const std::string& name) {
  const char* folder = std::getenv("TEST_PROGRAMS");
  return std::string(folder == nullptr ? PROGRAMS_DIR : folder) + "/" + name;
}

const std::string leafd_path = program_path("leafd");
const std::string leaf_load_path = program_path("leaf-load");

bool are_programs_sanitized() {
#ifdef NDEBUG
  return leafd_path != PROGRAMS_DIR "/leafd";
#else
  return true;
#endif
}

Process::Process(const Args& command) {
  Args words = command;
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const int output = ::open((dir_ / "output").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

  id_ = ::fork();
  if (id_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::dup2(output, STDOUT_FILENO);
    ::dup2(output, STDERR_FILENO);
    ::close_range(3, ~0U, 0);
    ::execvp(argv[0], argv.data());
    ::_exit(127);
  }
  ::close(output);
  if (id_ < 0) throw std::runtime_error("cannot start " + command.front());
}

void Process::signal(int number) {
  if (!has_ended()) ::kill(id_, number);
}

void Process::kill() {
  signal(SIGKILL);
  reap(0);
}

bool Process::has_ended() {
  reap(WNOHANG);
  return exit_code_.has_value();
}

int Process::wait() {
  wait_until("a process ends", [&] { return has_ended(); });
  return *exit_code_;
}

void Process::reap(int options) {
  int status = 0;
  if (exit_code_ || ::waitpid(id_, &status, options) != id_) return;
  exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string Process::output() const {
  return must(read_file(dir_ / "output"));
}

Finished run(const Args& command) {
  Process process(command);
  const int exit_code = process.wait();
  return {exit_code, process.output()};
}

std::string must_run(const Args& command) {
  const Finished finished = run(command);
  if (finished.exit_code == 0) return finished.output;
  throw std::runtime_error(command.front() + " exited with " + std::to_string(finished.exit_code) +
                           ": " + finished.output);
}

std::string make_certificate(const TempDir& dir, const std::string& name, const std::string& host,
                             const Args& openssl_flags) {
  must_run(Args{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-nodes", "-days", "2", "-subj", "/CN=" + host, "-keyout", dir / (name + ".key"),
                "-out", dir / (name + ".pem")} +
           openssl_flags);
  return dir / (name + ".pem");
}

}  // namespace leafd::test
