#ifndef OPCONFORM_HOST_CALL_H
#define OPCONFORM_HOST_CALL_H

#include <opconform/backend.h>

#include "harness/worker/host/wire.h"

/* Runs the CALL frame in `body`, checks what the backend did to memory, and sends the REPLY. */
void serve_call(const opconform_backend* backend, Reader body);
/* The same for a LARGE frame. */
void serve_large_call(const opconform_backend* backend, Reader body);

#endif /* OPCONFORM_HOST_CALL_H */
