#include "cuda/cubins.h"

#include <pthread.h>

#include "base/array.h"
#include "base/map.h"
#include "cubin/cubin.h"
#include "cuda/api.h"

enum {
    MOST_BYTES = 512 << 20,
    TRIMMED_BYTES = MOST_BYTES / 2,
};

typedef struct kept {
    gp_cubin cubin;
    struct kept *older; /* with the same CRC */
    char *bytes;        /* of its image */
} kept;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GP_ARRAY(kept *) all; /* oldest first */
static gp_map newest_by_crc;
static gp_map by_module;
static size_t kept_bytes;

static uint64_t key_of(uint64_t number)
{
    return gp_hash(&number, sizeof number, 0);
}

static kept *newest_with(uint64_t crc)
{
    const gp_map_value *known = gp_map_find(&newest_by_crc, key_of(crc));

    return known ? known->pointer : NULL;
}

static bool is_same(const gp_cubin *a, const gp_cubin *b)
{
    return a->has_lines == b->has_lines && a->hash == b->hash && a->image.size == b->image.size &&
           (!a->image.size || memcmp(a->image.data, b->image.data, a->image.size) == 0);
}

static kept *find_same(const gp_cubin *cubin)
{
    kept *each = newest_with(cubin->crc);

    while (each && !is_same(&each->cubin, cubin))
        each = each->older;
    return each;
}

static kept *keep(gp_cubin cubin)
{
    kept *found = find_same(&cubin);

    if (!found && cubin.image.size > MOST_BYTES - kept_bytes) {
        cubin = (gp_cubin){.crc = cubin.crc, .has_lines = true};
        found = find_same(&cubin);
    }
    if (found)
        return found;

    gp_map_value *newest = gp_map_insert(&newest_by_crc, key_of(cubin.crc));
    kept *added = malloc(sizeof *added);
    char *bytes = cubin.image.size ? malloc(cubin.image.size) : NULL;
    if (!newest || !added || (cubin.image.size && !bytes) || !gp_array_push(&all, added)) {
        free(added);
        free(bytes);
        return NULL;
    }
    if (bytes)
        cubin.image.data = memcpy(bytes, cubin.image.data, cubin.image.size);
    *added = (kept){cubin, newest->pointer, bytes};
    kept_bytes += cubin.image.size;
    return newest->pointer = added;
}

static gp_cubin describe(gp_bytes image)
{
    CUpti_GetCubinCrcParams params = GP_PC_PARAMS(CUpti_GetCubinCrcParams, cubinCrc,
                                                  .cubinSize = image.size, .cubin = image.data);

    if (gp_cuda.cuptiGetCubinCrc)
        gp_cuda.cuptiGetCubinCrc(&params);
    return gp_cubin_has_lines(image)
               ? (gp_cubin){params.cubinCrc, gp_hash(image.data, image.size, 0), image, true}
               : (gp_cubin){.crc = params.cubinCrc};
}

const gp_cubin *gp_cubins_note(const gp_module *module)
{
    uint64_t key = (uint64_t)module->id + 1;

    pthread_mutex_lock(&lock);
    const gp_map_value *known = gp_map_find(&by_module, key);
    kept *found = known ? known->pointer : NULL;
    pthread_mutex_unlock(&lock);
    if (found)
        return &found->cubin;

    gp_cubin cubin = describe(module->cubin);
    pthread_mutex_lock(&lock);
    found = keep(cubin);

    gp_map_value *slot = found ? gp_map_insert(&by_module, key) : NULL;
    if (slot)
        slot->pointer = found;
    pthread_mutex_unlock(&lock);
    return found ? &found->cubin : NULL;
}

const gp_cubin *gp_cubins_find(uint64_t crc, const char *function, bool *is_ambiguous)
{
    const gp_cubin *found = NULL;

    *is_ambiguous = false;
    pthread_mutex_lock(&lock);
    for (const kept *each = newest_with(crc); each; each = each->older) {
        gp_bytes image = each->cubin.image;

        if (image.data && !gp_cubin_find_function(image, function).code.data)
            continue;
        *is_ambiguous = found != NULL;
        found = &each->cubin;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void gp_cubins_trim(void)
{
    pthread_mutex_lock(&lock);
    gp_map_clear(&by_module);

    /* What is left of one that is dropped keeps a twin with its CRC from being taken for it. */
    for (size_t i = 0; i < all.count && kept_bytes > TRIMMED_BYTES; i++) {
        kept *each = all.items[i];

        kept_bytes -= each->cubin.image.size;
        each->cubin = (gp_cubin){.crc = each->cubin.crc, .has_lines = each->cubin.has_lines};
        free(each->bytes);
        each->bytes = NULL;
    }
    pthread_mutex_unlock(&lock);
}
