// deaths kill|term|segv|abort|_exit|exec: runs 1,000 kernels, then dies at once in that way.

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

__global__ void last_words() {}

int main(int, char** argv) {
  for (int i = 0; i < 1000; ++i) last_words<<<1, 64>>>();
  if (hipDeviceSynchronize() != hipSuccess) return 100;

  const std::string death = argv[1];
  if (death == "kill") kill(getpid(), SIGKILL);
  if (death == "term") raise(SIGTERM);
  if (death == "segv") *static_cast<volatile int*>(nullptr) = 1;
  if (death == "abort") std::abort();
  if (death == "_exit") _exit(3);
  if (death == "exec") execlp("false", "false", nullptr);
  return 101;
}
