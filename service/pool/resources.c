#include "pool/resources.h"

#include <stdlib.h>

#include "pool/internal.h"

tf_resource *tf_resources_first(const tf_pool *pool)
{
    return pool->resources;
}

static tf_resource *find_even_removed(const tf_pool *pool, const char *name)
{
    tf_resource *resource = NULL;
    HASH_FIND_STR(pool->resources, name, resource);
    return resource;
}

tf_resource *tf_resource_find(const tf_pool *pool, const char *name)
{
    tf_resource *resource = find_even_removed(pool, name);
    return resource && !resource->removed ? resource : NULL;
}

bool tf_resource_has(const tf_resource *resource, uint64_t amount)
{
    const tf_stock *stock = &resource->stock;
    return stock->in_use <= stock->amount && amount <= stock->amount - stock->in_use;
}

void tf_resource_define(tf_pool *pool, const Tf__Resource *definition)
{
    tf_resource *resource = find_even_removed(pool, definition->name);
    if (resource)
        HASH_DEL(pool->resources, resource);
    else
        resource = tf_alloc(sizeof *resource);
    tf_arena_free(&resource->arena);
    resource->definition = tf_arena_clone(&resource->arena, definition);
    resource->removed = false;
    const char *name = resource->definition->name;
    HASH_ADD_KEYPTR(hh, pool->resources, name, strlen(name), resource);
    tf_policy_restock(&pool->policy, &resource->stock, definition->amount);
}

void tf_resource_withdraw(tf_resource *resource)
{
    resource->removed = true;
}

void tf_resources_free(tf_pool *pool)
{
    tf_resource *resource = pool->resources;
    HASH_CLEAR(hh, pool->resources);
    while (resource) {
        tf_resource *next = resource->hh.next;
        tf_arena_free(&resource->arena);
        free(resource->taken_items.items);
        free(resource);
        resource = next;
    }
}

tf_demand *tf_demand_new(const tf_pool *pool, Tf__Use *const *use, size_t count)
{
    tf_demand *demand = NULL;
    for (size_t i = 0; i < count; i++) {
        tf_resource *resource = tf_resource_find(pool, use[i]->resource);
        if (!resource)
            continue;
        if (!demand)
            demand = tf_alloc(sizeof *demand + count * sizeof demand->needs[0]);
        demand->needs[demand->count++] = (tf_need_of){&resource->stock, use[i]->amount};
    }
    return demand;
}

static tf_bytes *find_taken(const tf_resource *resource, tf_bytes item)
{
    for (size_t i = 0; i < resource->taken_items.count; i++)
        if (tf_bytes_equal(resource->taken_items.items[i], item))
            return &resource->taken_items.items[i];
    return NULL;
}

static tf_holding *new_holding(size_t count)
{
    tf_holding *holding = tf_alloc(sizeof *holding);
    holding->grants = tf_arena_array(&holding->arena, count, sizeof(Tf__Grant *));
    return holding;
}

/* The grant is copied, since its resource may be redefined while it is held. */
static void hold(tf_holding *holding, tf_resource *resource, const Tf__Grant *grant)
{
    Tf__Grant *copy = tf_arena_clone(&holding->arena, grant);
    holding->grants[holding->count++] = copy;
    for (size_t i = 0; i < copy->n_items; i++)
        TF_PUSH(&resource->taken_items, copy->items[i]);
}

tf_holding *tf_holding_take(const tf_demand *demand)
{
    if (!demand)
        return NULL;
    tf_holding *holding = new_holding(demand->count);
    for (size_t i = 0; i < demand->count; i++) {
        tf_resource *resource = TF_CONTAINER_OF(demand->needs[i].stock, tf_resource, stock);
        const Tf__Resource *definition = resource->definition;
        Tf__Grant grant = TF__GRANT__INIT;
        grant.resource = definition->name;
        grant.amount = demand->needs[i].amount;
        grant.env = definition->env;
        if (definition->n_items)
            grant.items = tf_arena_array(&holding->arena, grant.amount, sizeof(tf_bytes));
        for (size_t k = 0; k < definition->n_items && grant.n_items < grant.amount; k++)
            if (!find_taken(resource, definition->items[k]))
                grant.items[grant.n_items++] = definition->items[k];
        hold(holding, resource, &grant);
    }
    return holding;
}

tf_holding *tf_holding_restore(tf_pool *pool, Tf__Grant *const *grants, size_t count)
{
    tf_holding *holding = count ? new_holding(count) : NULL;
    for (size_t i = 0; i < count; i++) {
        tf_resource *resource = tf_resource_find(pool, grants[i]->resource);
        if (resource)
            hold(holding, resource, grants[i]);
    }
    return holding;
}

void tf_holding_release(tf_pool *pool, tf_holding *holding)
{
    if (!holding)
        return;
    for (size_t i = 0; i < holding->count; i++) {
        const Tf__Grant *grant = holding->grants[i];
        tf_resource *resource = find_even_removed(pool, grant->resource);
        for (size_t k = 0; resource && k < grant->n_items; k++) {
            tf_bytes *item = resource->taken_items.items;
            while (item->data != grant->items[k].data)
                item++;
            *item = resource->taken_items.items[--resource->taken_items.count];
        }
    }
    tf_arena_free(&holding->arena);
    free(holding);
}
