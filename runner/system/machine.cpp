#include "system/machine.hpp"

#include <malloc.h>
#include <pthread.h>

namespace jobdock::runner {

void limit_reserved_memory() {
  // By default there are eight arenas for each core, and each reserves 64 MiB.
  mallopt(M_ARENA_MAX, 4);
  // Left alone, these two rise to 32 and 64 MiB once a large body has been freed. The buffers for a claim
  // stay below them, and so cost no system call.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);

  // A thread would reserve all of `ulimit -s`, which is 8 MiB as a rule.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 2 << 20);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
}

void return_free_memory() {
  malloc_trim(0);
}

}  // namespace jobdock::runner
