// Ends the program if a HIP call fails.
#pragma once

#include <cstdio>
#include <cstdlib>

#define MUST(call) \
  if (hipError_t status = (call)) fprintf(stderr, "%s: %s\n", #call, hipGetErrorName(status)), exit(1)
