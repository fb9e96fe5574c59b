#include "analysis/main_origin.h"

/* Keeps the conversion to an integer defined, whatever a file says. */
static const double LONGEST_NS = 1e18;

/* The nanoseconds that each line, call path and operator took. */
typedef struct tallies {
    gp_map lines;
    gp_map paths;
    gp_map ops;
} tallies;

static gp_main_origin origin_of(const gpuprof_report *report, const gp_locations *locations,
                                size_t part)
{
    uint32_t path =
        gp_origins_get(&report->origins, report->launch_totals.items[part].origin)->path;

    if (path == GP_NO_PATH)
        return (gp_main_origin){-1, "", .op = ""};
    return (gp_main_origin){path, gp_locations_get(locations, path),
                            .op = report->call_paths.items[path].op};
}

/* Launches that have no duration count for a nanosecond each. */
static uint64_t time_of(const gpuprof_report *report, size_t part)
{
    double duration = gp_report_row(report, &report->launch_total_values, part)[GP_DURATION].value;

    return duration >= 0 ? (uint64_t)fmin(duration, LONGEST_NS)
                         : report->launch_totals.items[part].launches;
}

static uint64_t text_key(const char *text)
{
    return gp_hash_string(text, 0);
}

static uint64_t path_key(int64_t path)
{
    return (uint64_t)(path + 2);
}

static bool add_time(gp_map *map, uint64_t key, uint64_t time_ns)
{
    gp_map_value *sum = gp_map_insert(map, key);

    if (sum)
        sum->number += time_ns;
    return sum != NULL;
}

/* The texts of `map` that are known, and are not `own`. */
static size_t count_others(const gp_map *map, const char *own)
{
    return map->count - (gp_map_find(map, text_key("")) != NULL) - (*own != '\0');
}

static gp_main_origin choose(const gpuprof_report *report, const gp_locations *locations,
                             const gp_parts *parts, const tallies *times)
{
    gp_main_origin best = {-1, "", .op = ""};
    uint64_t best_line_ns = 0;
    uint64_t best_path_ns = 0;

    for (size_t i = 0; i < parts->count; i++) {
        gp_main_origin each = origin_of(report, locations, parts->items[i]);
        uint64_t line_ns = gp_map_find(&times->lines, text_key(each.line))->number;
        uint64_t path_ns = gp_map_find(&times->paths, path_key(each.path))->number;

        if (!i || line_ns > best_line_ns || (line_ns == best_line_ns && path_ns > best_path_ns)) {
            best = each;
            best_line_ns = line_ns;
            best_path_ns = path_ns;
        }
    }
    best.other_lines = count_others(&times->lines, best.line);
    best.other_ops = count_others(&times->ops, best.op);
    return best;
}

bool gp_main_origin_find(const gpuprof_report *report, const gp_locations *locations,
                         const gp_parts *parts, gp_main_origin *origin)
{
    tallies times = {0};
    bool added = true;

    for (size_t i = 0; added && i < parts->count; i++) {
        gp_main_origin each = origin_of(report, locations, parts->items[i]);
        uint64_t time_ns = time_of(report, parts->items[i]);

        added = add_time(&times.lines, text_key(each.line), time_ns) &&
                add_time(&times.paths, path_key(each.path), time_ns) &&
                add_time(&times.ops, text_key(each.op), time_ns);
    }
    if (added)
        *origin = choose(report, locations, parts, &times);
    gp_map_clear(&times.lines);
    gp_map_clear(&times.paths);
    gp_map_clear(&times.ops);
    return added;
}

bool gp_main_origin_of_kernel(const gpuprof_report *report, const gp_locations *locations,
                              size_t kernel, gp_main_origin *origin)
{
    gp_parts parts = {0};
    bool found = true;

    for (size_t i = 0; found && i < report->launch_totals.count; i++)
        found = report->launch_totals.items[i].kernel != kernel || gp_array_push(&parts, i);
    found = found && gp_main_origin_find(report, locations, &parts, origin);
    gp_array_clear(&parts);
    return found;
}
