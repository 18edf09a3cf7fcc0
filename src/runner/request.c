#include "runner/request.h"

void ks_request_encode(ks_buf *out, ks_recurring *sent, const ks_request *request)
{
    ks_buf_add(out, &request->method, sizeof request->method);
    ks_put_bytes(out, request->plan);
    ks_put_bytes(out, request->counters);
    ks_put_bytes(out, request->outputs);
    ks_put_recurring(out, sent, request->reference);
}

ks_request ks_request_decode(ks_reader *in, ks_recurring *received)
{
    ks_request request;
    ks_get_raw(in, &request.method, sizeof request.method);
    request.plan = ks_get_bytes(in);
    request.counters = ks_get_bytes(in);
    request.outputs = ks_get_bytes(in);
    request.reference = ks_get_recurring(in, received);
    return request;
}
