/* Makes cuDNN calls on many threads. From Python, the interpreter's lock would order them, and hide races. */
#include <pthread.h>
#include <stdint.h>

enum { kWords = 32, kReals = 2 };

/* x86-64 passes integers and pointers apart from doubles, and a function ignores surplus arguments. */
typedef struct {
  int (*function)();
  uint64_t words[kWords];
  double reals[kReals];
} Call;

typedef struct {
  const Call* calls;
  int64_t count;
  int64_t failures;
  pthread_t thread;
} Worker;

static pthread_barrier_t start;

#define FOUR(words, i) words[i], words[i + 1], words[i + 2], words[i + 3]
#define SIXTEEN(words, i) FOUR(words, i), FOUR(words, i + 4), FOUR(words, i + 8), FOUR(words, i + 12)

static void* work(void* argument) {
  Worker* worker = argument;
  pthread_barrier_wait(&start);
  for (const Call* call = worker->calls; call < worker->calls + worker->count; ++call) {
    worker->failures += call->function(SIXTEEN(call->words, 0), SIXTEEN(call->words, 16), call->reals[0],
                                       call->reals[1]) != 0;
  }
  return 0;
}

void run_workers(Worker* workers, int count) {
  pthread_barrier_init(&start, 0, count);
  for (int i = 0; i < count; ++i) pthread_create(&workers[i].thread, 0, work, &workers[i]);
  for (int i = 0; i < count; ++i) pthread_join(workers[i].thread, 0);
  pthread_barrier_destroy(&start);
}
