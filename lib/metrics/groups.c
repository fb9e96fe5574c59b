/* Nsight Compute's groups, by the counters that its memory tables are made of. */
#include "base/spelling.h"
#include "metrics/prefixes.h"

#define OF_PEAK ".pct_of_peak_sustained_elapsed"
#define SUM_AND_SHARE ".sum{," OF_PEAK "}"
#define L1_ACCESSES                                                                              \
    "pipe_{lsu_mem_global_op_{ld,st,atom,red},lsu_mem_local_op_{ld,st},tex_mem_texture,tex_mem_" \
    "surface_op_{ld,st,atom,red}}"
#define L2_CLIENTS                                                                              \
    "{,_op_{read,write,atom,red},_srcunit_tex{,_op_{read,write,atom,atom_dot_alu,atom_dot_cas," \
    "red}},_srcunit_ltcfabric,_srcnode_gpc}"

/* A chip gives the members that it has. */
const gp_metric_group gp_metric_groups[] = {
    {"group:memory__chart",
     "Instructions, requests and bytes between the SMs, the caches and memory",
     "smsp__inst_executed_op_{{global,local,shared,surface}_{ld,st},global_red,shared_atom,texture,"
     "ldgsts,ldsm}" SUM_AND_SHARE " "
     "l1tex__t_requests_" L1_ACCESSES ".sum "
     "l1tex__{m_xbar2l1tex_read,m_l1tex2xbar_write}_bytes.sum{,.per_second," OF_PEAK "} "
     "{l1tex,lts}__t_sector_hit_rate.pct "
     "l1tex__data_pipe_lsu_wavefronts_mem_shared" SUM_AND_SHARE " "
     "lts__t_sectors_srcunit_tex_aperture_{sysmem,peer}_op_{read,write}.sum "
     "dram__bytes{,_op}_{read,write}.sum{,.per_second," OF_PEAK "}"},
    {"group:memory__shared_table", "Instructions, wavefronts and bank conflicts of shared memory",
     "smsp__{,sass_}inst_executed_op_{shared_{ld,st,atom},ldsm,stsm,ldgsts}.sum "
     "l1tex__data_pipe_lsu_wavefronts_mem_shared{,_op_{ld,st,atom}}" SUM_AND_SHARE " "
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared{,_op_{ld,st,atom,ldgsts}}.sum"},
    {"group:memory__first_level_cache_table",
     "Requests, sectors, hits and misses of L1, by kind of access",
     "smsp__{,sass_}inst_executed_op_{{global,local,surface}_{ld,st},{global,surface}_{atom,red},"
     "texture}.sum "
     "l1tex__t_requests_" L1_ACCESSES ".sum "
     "l1tex__t_output_wavefronts_" L1_ACCESSES SUM_AND_SHARE " "
     "l1tex__t_sectors_" L1_ACCESSES "{,_lookup_hit,_lookup_miss}.sum "
     "l1tex__m_xbar2l1tex_read_sectors_mem_{lg_op_ld,global_op_atom,texture,surface_op_{ld,atom}"
     "}" SUM_AND_SHARE " "
     "l1tex__m_l1tex2xbar_write_sectors_mem_{lg_op_st,global_op_{atom,red},surface_op_{st,atom,red}"
     "}" SUM_AND_SHARE " "
     "l1tex__{lsu,tex}_writeback_active" SUM_AND_SHARE},
    {"group:memory__l2_cache_table",
     "Requests, sectors, hits and misses of L2, by client and kind of access",
     "lts__t_requests" L2_CLIENTS ".sum "
     "lts__t_sectors" L2_CLIENTS ".{sum,sum.per_second,avg" OF_PEAK "} "
     "lts__t_sectors" L2_CLIENTS "_lookup_{hit,miss}.sum "
     "lts__t_sectors{,_srcunit_{tex,ltcfabric}}_aperture_{device,sysmem,peer}{,_op_{read,write}}_"
     "lookup_miss.sum "
     "lts__t_sectors_data_ecc.sum"},
    {"group:memory__l2_cache_evict_policy_table",
     "Sectors, hits and misses of L2, by eviction policy",
     "lts__t_sectors{,_srcunit_tex{,_op_{read,write,atom}},_srcunit_ltcfabric}"
     "_evict_{first,last,normal,normal_demote}{,_lookup_hit,_lookup_miss}.sum"},
    {"group:memory__dram_table", "Sectors, bytes and throughput of device memory",
     "dram__sectors{,_op}_{read,write}.sum "
     "dram__bytes{,_op}_{read,write}.sum{,.per_second," OF_PEAK "}"},
    {0},
};

static const gp_metric_group *find_group(const char *item)
{
    for (const gp_metric_group *group = gp_metric_groups; group->name; group++)
        if (gp_same_word(group->name, item))
            return group;
    return NULL;
}

gpuprof_status gp_metric_group_check(const char *item)
{
    gp_text names = {0};

    if (find_group(item))
        return GPUPROF_OK;
    if (gp_perfworks_is_of_warp_samples(item))
        return gp_perfworks_refuse_warp_samples(item);
    for (const gp_metric_group *group = gp_metric_groups; group->name; group++) {
        gp_text_separate(&names, ", ");
        gp_text_add(&names, group->name);
    }

    gpuprof_status status =
        gp_unknown_metric("There is no \"%.200s\". There are %s.", item, gp_text_string(&names));
    gp_text_clear(&names);
    return status;
}

/* The comma or brace that ends the alternative at `at`. */
static const char *alternative_end(const char *at)
{
    for (int depth = 0; depth || !strchr(",}", *at); at++)
        depth += (*at == '{') - (*at == '}');
    return at;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each pair of braces of the table's. */
static bool add_expansions(const char *member, gp_words *names)
{
    const char *open = strchr(member, '{');
    const char *close = open;
    bool added = true;

    if (!open)
        return gp_words_add(names, member);
    while (*close != '}')
        close = alternative_end(close + 1);
    for (const char *at = open; added && at != close; at = alternative_end(at + 1)) {
        gp_text one = {0};
        gp_text_printf(&one, "%.*s%.*s%s", (int)(open - member), member,
                       (int)(alternative_end(at + 1) - at - 1), at + 1, close + 1);
        added = !one.failed && add_expansions(one.items, names);
        gp_text_clear(&one);
    }
    return added;
}

gpuprof_status gp_metric_group_resolve(gp_resolver *resolver, const char *item)
{
    gp_words members = {0};
    gp_words names = {0};
    bool added = gp_words_split(&members, find_group(item)->members, " ");
    const gp_catalog *catalog;

    for (size_t i = 0; added && i < members.count; i++)
        added = add_expansions(members.items[i], &names);
    for (size_t chip = 0; added && (catalog = gp_resolver_catalog(resolver, chip)); chip++) {
        for (size_t i = 0; added && catalog->object && i < names.count; i++)
            added = gp_resolver_add(resolver, catalog, names.items[i]);
    }
    gp_words_clear(&members);
    gp_words_clear(&names);
    if (!added)
        return gp_out_of_memory();
    if (!resolver->metrics.count && gp_resolver_catalog(resolver, 0))
        return gp_unknown_metric(
            "%s has no counter of \"%s\"%s.", resolver->chip ? resolver->chip : "CUPTI", item,
            resolver->source == GP_SAMPLED_COUNTERS ? " for sampling. Use mode=exact" : "");
    return GPUPROF_OK;
}
