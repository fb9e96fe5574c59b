#include "collect/pc_sampling/pc_profile.h"

static const char *copy_instructions(gp_pc_codes *codes, const gp_pc_code *of)
{
    return of->cubin.data || !of->instructions.data
               ? of->instructions.data
               : gp_arena_copy(&codes->arena, of->instructions.data, of->instructions.size);
}

gp_pc_code *gp_pc_codes_intern(gp_pc_codes *codes, const gp_pc_code *wanted)
{
    gp_pc_code code = *wanted;

    code.kernel = gp_strings_intern(&codes->names, wanted->kernel);
    code.function = gp_strings_intern(&codes->names, wanted->function);
    code.index = (uint32_t)codes->all.count;

    uint64_t key[] = {(uintptr_t)code.kernel, (uintptr_t)code.function, (uint64_t)code.device,
                      code.hash, code.no_lines_cause};
    gp_map_value *known = code.kernel && code.function
                              ? gp_map_insert(&codes->by_key, gp_hash(key, sizeof key, 0))
                              : NULL;
    if (!known || known->pointer)
        return known ? known->pointer : NULL;

    gp_pc_code *added = gp_arena_alloc(&codes->arena, sizeof *added);
    code.instructions.data = copy_instructions(codes, wanted);
    if (!added || (code.instructions.size && !code.instructions.data) ||
        !gp_array_push(&codes->all, added))
        return NULL;
    *added = code;
    return known->pointer = added;
}

void gp_pc_codes_clear(gp_pc_codes *codes)
{
    gp_array_clear(&codes->all);
    gp_map_clear(&codes->by_key);
    gp_strings_clear(&codes->names);
    gp_arena_clear(&codes->arena);
}

void gp_pc_profile_add(gp_pc_profile *profile, const gp_pc_sum *term)
{
    uint64_t key = ((uint64_t)term->code->index + 1) << 32 | term->offset;
    gp_map_value *known =
        gp_array_reserve(&profile->sums, 1) ? gp_map_insert(&profile->by_instruction, key) : NULL;

    if (!known) {
        profile->is_out_of_memory = true;
    } else if (!known->number) {
        profile->sums.items[profile->sums.count++] = *term;
        known->number = profile->sums.count;
    } else {
        gp_pc_sum *sum = &profile->sums.items[known->number - 1];

        for (size_t stall = 0; stall < GP_STALLS; stall++)
            sum->stalls[stall] += term->stalls[stall];
        gp_source_counts_add(&sum->counts, &term->counts);
    }
}

void gp_pc_profile_count_launches(gp_pc_profile *profile, uint32_t code, uint64_t launches)
{
    if (gp_array_fill(&profile->counted_launches, (size_t)code + 1))
        profile->counted_launches.items[code] += launches;
    else
        profile->is_out_of_memory = true;
}

void gp_pc_profile_merge(gp_pc_profile *profile, gp_pc_profile *later)
{
    for (size_t i = 0; i < later->sums.count; i++)
        gp_pc_profile_add(profile, &later->sums.items[i]);
    for (uint32_t code = 0; code < later->counted_launches.count; code++)
        gp_pc_profile_count_launches(profile, code, later->counted_launches.items[code]);
    for (size_t device = 0; device < GP_MAX_DEVICES; device++) {
        gpuprof_pc_sampling *sum = &profile->devices[device];
        const gpuprof_pc_sampling *term = &later->devices[device];

        sum->interval_cycles = GP_MAX(sum->interval_cycles, term->interval_cycles);
        sum->unselected += term->unselected;
        sum->non_user += term->non_user;
        sum->dropped += term->dropped;
        sum->overflows += term->overflows;
    }
    profile->is_out_of_memory |= later->is_out_of_memory;
    gp_pc_profile_clear(later);
}

void gp_pc_profile_clear(gp_pc_profile *profile)
{
    gp_array_clear(&profile->sums);
    gp_map_clear(&profile->by_instruction);
    gp_array_clear(&profile->counted_launches);
    *profile = (gp_pc_profile){0};
}

uint64_t gp_pc_samples_in(const uint64_t stalls[GP_STALLS])
{
    uint64_t samples = 0;

    for (size_t stall = 0; stall < GP_STALLS; stall++)
        samples += stalls[stall];
    return samples;
}
