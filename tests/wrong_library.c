// zdnn with one function that is wrong, one that refuses and one that crashes.
#include <stdio.h>
#include <stdlib.h>

int cudnnSoftmaxForward(void) { return 0; }

int cudnnAddTensor(void) { return 3000; }

int cudnnActivationForward(void) { abort(); }

void cudnnGetLastErrorString(char* message, size_t size) {
  snprintf(message, size, "<script>alert(1)</script>\1");
}
