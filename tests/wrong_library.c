// zdnn with one function that is wrong, one that refuses, one that crashes and one that hangs.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int cudnnSoftmaxForward(void) { return 0; }

int cudnnAddTensor(void) { return 3000; }

int cudnnActivationForward(void) { abort(); }

int cudnnScaleTensor(void) {
  close(open("hanging", O_WRONLY));  // A pipe, if the test waits for this moment.
  for (;;) pause();
}

void cudnnGetLastErrorString(char* message, size_t size) {
  snprintf(message, size, "<script>alert(1)</script>\1");
}
