#include "space/orders.h"

#include "space/build.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_WORK = 1 << 22 };

typedef struct ordering {
    uint32_t *params;
    ks_diagram diagram;
    bool is_built;
    struct ordering *next;
} ordering;

struct ks_orders {
    pthread_mutex_t lock;
    ordering *first;
};

ks_orders *ks_orders_create(void)
{
    ks_orders *orders = ks_alloc(1, sizeof *orders);
    pthread_mutex_init(&orders->lock, NULL);
    return orders;
}

void ks_orders_destroy(ks_orders *orders)
{
    for (ordering *one; (one = orders->first); free(one)) {
        orders->first = one->next;
        ks_diagram_free(&one->diagram);
        free(one->params);
    }
    pthread_mutex_destroy(&orders->lock);
    free(orders);
}

const ks_diagram *ks_orders_get(ks_orders *orders, const ks_checks *checks, uint64_t work,
                                const bool *inner)
{
    uint32_t *params = ks_alloc(checks->job->param_count, sizeof *params);
    size_t count = 0;
    for (int fast = 0; fast <= 1; fast++)
        for (uint32_t p = 0; p < checks->job->param_count; p++)
            if ((inner && inner[p]) == fast)
                params[count++] = p;
    pthread_mutex_lock(&orders->lock);
    ordering *one = orders->first;
    while (one && memcmp(one->params, params, count * sizeof *params) != 0)
        one = one->next;
    if (one) {
        free(params);
    } else {
        one = ks_alloc(1, sizeof *one);
        *one = (ordering){params, ks_diagram_empty(), .next = orders->first};
        one->is_built = ks_diagram_extend(&one->diagram, checks, params, count,
                                          LEAST_WORK + 2 * work, NULL, &(ks_build_report){0});
        orders->first = one;
    }
    pthread_mutex_unlock(&orders->lock);
    return one->is_built ? &one->diagram : NULL;
}
