#include "cubin/blame.h"

enum {
    VERIFIED_ARCHITECTURE = 90,
    SCOREBOARDS = 6,
    MOST_STEPS = 4096, /* of the search for one scoreboard */
    LONGEST_BODY = 64, /* on each side of a load in a loop */

    ALWAYS = 7, /* the predicate PT */
    IADD3 = 0x010,
    LEA = 0x011,
    IMAD_WIDE = 0x025,
    DEPBAR = 0x11a,
    BAR = 0x11d,
    BRA = 0x147,
    BRX = 0x149,
    EXIT = 0x14d,
    RET = 0x150,
    LDGSTS = 0x1ae,
};

/* Instructions are numbered from 1 here, so that 0 is none. */
typedef struct gp_blame_node {
    uint32_t first_jump; /* a branch to this instruction */
    uint32_t next_jump;  /* another branch to where this one goes */
    uint32_t search;     /* the last that came by */
} node;

typedef struct instruction {
    uint64_t low;
    uint64_t high;
} instruction;

static instruction instruction_at(const gp_blame *self, uint32_t number)
{
    instruction found = {0};

    gp_bytes_item(self->code, number - 1, &found, sizeof found);
    return found;
}

/* The field lies within one half. */
static unsigned bits(instruction of, unsigned first, unsigned count)
{
    return (unsigned)((first < 64 ? of.low : of.high) >> first % 64) & ((1U << count) - 1);
}

static unsigned opcode_of(instruction each)
{
    return bits(each, 0, 9);
}

static unsigned awaited_by(instruction each)
{
    return bits(each, 116, SCOREBOARDS);
}

/* One scoreboard is released when its result is written, and one when its operands are read. */
static bool sets(instruction each, unsigned scoreboard)
{
    return bits(each, 110, 3) == scoreboard || bits(each, 113, 3) == scoreboard;
}

static bool writes_memory(instruction each)
{
    switch (opcode_of(each)) {
    case 0x185: /* ST */
    case 0x186: /* STG */
    case 0x187: /* STL */
    case 0x18e: /* REDG, of integers and of floats */
    case 0x1a6:
    case 0x19d: /* SUST */
        return true;
    default:
        return false;
    }
}

static bool is_long(instruction each)
{
    switch (opcode_of(each)) {
    case 0x160: /* TEX */
    case 0x166: /* TLD */
    case 0x180: /* LD */
    case 0x181: /* LDG */
    case 0x183: /* LDL */
    case 0x18a: /* ATOM, in three forms */
    case 0x18b:
    case 0x1a2:
    case 0x1a3: /* ATOMG, in three forms */
    case 0x1a8:
    case 0x1a9:
    case 0x199: /* SULD */
    case LDGSTS:
        return true;
    default:
        return writes_memory(each);
    }
}

static bool uses_shared_memory(instruction each)
{
    switch (opcode_of(each)) {
    case 0x03b: /* LDSM */
    case 0x044: /* STSM */
    case 0x184: /* LDS */
    case 0x188: /* STS */
    case 0x18c: /* ATOMS, in two forms */
    case 0x18d:
        return true;
    default:
        return false;
    }
}

static bool may_leave(instruction each)
{
    unsigned opcode = opcode_of(each);

    return opcode == BRA || opcode == BRX || opcode == EXIT || opcode == RET;
}

/* A branch has a second predicate, and may be taken only if the warp has diverged. */
static bool falls_through(instruction each)
{
    return !may_leave(each) || bits(each, 12, 4) != ALWAYS || bits(each, 87, 4) != ALWAYS ||
           (opcode_of(each) == BRA && bits(each, 32, 2));
}

/* In instructions, from the next one. The encoding counts words of 4 bytes, in two fields. */
static int64_t distance_of(instruction branch)
{
    return (int32_t)(bits(branch, 34, 24) << 8 | bits(branch, 16, 8)) / 4;
}

bool gp_blame_open(gp_blame *blame, gp_bytes code, int architecture)
{
    size_t count = code.size / GP_INSTRUCTION_BYTES;

    *blame = (gp_blame){.code = code};
    if (architecture != VERIFIED_ARCHITECTURE || count >= UINT32_MAX / GP_INSTRUCTION_BYTES)
        return true;
    if (!gp_array_fill(&blame->nodes, count + 1))
        return false;
    for (uint32_t number = 1; number <= count; number++) {
        instruction each = instruction_at(blame, number);
        int64_t target = number + 1 + distance_of(each);

        if (opcode_of(each) == BRA && target > 0 && (size_t)target <= count) {
            blame->nodes.items[number].next_jump = blame->nodes.items[target].first_jump;
            blame->nodes.items[target].first_jump = number;
        }
    }
    return true;
}

/* It walks the control flow backwards, nearest instructions first. */
typedef struct search {
    gp_blame *blame;
    uint32_t queue[MOST_STEPS];
    size_t length;
} search;

/* Zeroing the queue would take longer than most searches. */
static void begin_search(search *self, gp_blame *blame)
{
    self->blame = blame;
    self->length = 0;
    blame->search++;
}

static void enqueue(search *self, uint32_t number)
{
    node *each = &self->blame->nodes.items[number];

    if (each->search != self->blame->search && self->length < MOST_STEPS)
        self->queue[self->length++] = number;
    each->search = self->blame->search;
}

static void enqueue_predecessors(search *self, uint32_t number)
{
    const node *nodes = self->blame->nodes.items;

    if (number > 1 && falls_through(instruction_at(self->blame, number - 1)))
        enqueue(self, number - 1);
    for (uint32_t jump = nodes[number].first_jump; jump && self->length < MOST_STEPS;
         jump = nodes[jump].next_jump)
        enqueue(self, jump);
}

static void accuse(gp_culprits *culprits, uint32_t number)
{
    uint32_t offset = (number - 1) * GP_INSTRUCTION_BYTES;

    for (size_t i = 0; i < culprits->count; i++) {
        if (culprits->offsets[i] == offset)
            return;
    }
    if (culprits->count < GP_MOST_CULPRITS)
        culprits->offsets[culprits->count++] = offset;
}

static bool is_scoreboard(gp_awaited awaited)
{
    return awaited == GP_AWAITS_LONG_SCOREBOARD || awaited == GP_AWAITS_SHORT_SCOREBOARD;
}

static bool is_culprit(instruction each, gp_awaited awaited, unsigned scoreboard)
{
    if (is_scoreboard(awaited))
        return sets(each, scoreboard) && is_long(each) == (awaited == GP_AWAITS_LONG_SCOREBOARD);
    return awaited == GP_AWAITS_STORES ? writes_memory(each) : opcode_of(each) == BAR;
}

/* A path ends where the scoreboard was awaited before, and so was clear, or else at a culprit. */
static void search_from(gp_blame *blame, uint32_t waiter, gp_awaited awaited, unsigned scoreboard,
                        gp_culprits *culprits)
{
    search self;

    begin_search(&self, blame);

    /* A warp that drains is sampled at the instruction after its EXIT. */
    if (awaited == GP_AWAITS_STORES && opcode_of(instruction_at(blame, waiter - 1)) == EXIT)
        enqueue(&self, waiter - 1);
    else
        enqueue_predecessors(&self, waiter);
    for (size_t next = 0; next < self.length; next++) {
        instruction each = instruction_at(blame, self.queue[next]);
        bool is_accused = is_culprit(each, awaited, scoreboard);

        if (is_accused)
            accuse(culprits, self.queue[next]);
        if (is_scoreboard(awaited) ? !(awaited_by(each) >> scoreboard & 1) : !is_accused)
            enqueue_predecessors(&self, self.queue[next]);
    }
}

/* It waits until no more than so many groups of asynchronous copies are under way. */
static bool lets_copies_pass(instruction each)
{
    return opcode_of(each) != DEPBAR || bits(each, 38, 6) > 0;
}

/* A copy from global to shared memory, as by cp.async, sets no scoreboard of its own. */
static void search_copies(gp_blame *blame, uint32_t waiter, gp_culprits *culprits)
{
    search self;

    begin_search(&self, blame);
    enqueue_predecessors(&self, waiter);
    for (size_t next = 0; next < self.length; next++) {
        instruction each = instruction_at(blame, self.queue[next]);

        if (opcode_of(each) == LDGSTS)
            accuse(culprits, self.queue[next]);
        if (lets_copies_pass(each))
            enqueue_predecessors(&self, self.queue[next]);
    }
}

gp_culprits gp_blame_find(gp_blame *blame, uint32_t offset, gp_awaited awaited)
{
    uint32_t waiter = offset / GP_INSTRUCTION_BYTES + 1;
    gp_culprits culprits = {0};

    if (waiter >= blame->nodes.count)
        return culprits;

    unsigned scoreboards = is_scoreboard(awaited) ? awaited_by(instruction_at(blame, waiter)) : 1;
    for (unsigned scoreboard = 0; scoreboard < SCOREBOARDS; scoreboard++) {
        if (scoreboards >> scoreboard & 1)
            search_from(blame, waiter, awaited, scoreboard, &culprits);
    }

    /* As at a barrier, the warp is sampled at the instruction after the one that holds it. */
    if (awaited == GP_AWAITS_LONG_SCOREBOARD &&
        opcode_of(instruction_at(blame, waiter - 1)) == DEPBAR)
        search_copies(blame, waiter - 1, &culprits);
    return culprits;
}

gp_mio_use gp_blame_mio_use(const gp_blame *blame, uint32_t offset)
{
    uint32_t number = offset / GP_INSTRUCTION_BYTES + 1;
    instruction each = instruction_at(blame, number);

    if (number >= blame->nodes.count)
        return GP_MIO_NONE;
    if (uses_shared_memory(each))
        return GP_MIO_SHARED;
    return bits(each, 110, 3) < SCOREBOARDS && !is_long(each) ? GP_MIO_BRIEF : GP_MIO_NONE;
}

uint32_t gp_blame_end_of_block(const gp_blame *blame, uint32_t offset)
{
    uint32_t last = offset / GP_INSTRUCTION_BYTES + 1;

    while (last + 1 < blame->nodes.count && !may_leave(instruction_at(blame, last)) &&
           !blame->nodes.items[last + 1].first_jump)
        last++;
    return last * GP_INSTRUCTION_BYTES;
}

static bool computes_address(instruction each, instruction load)
{
    unsigned opcode = opcode_of(each);

    return (opcode == IADD3 || opcode == LEA || opcode == IMAD_WIDE) &&
           bits(each, 16, 8) == bits(load, 24, 8);
}

/* Whether a load from `first` to `last` gives the index or pointer that `address` starts from. */
static bool is_chased(const gp_blame *blame, instruction address, uint32_t first, uint32_t last)
{
    for (uint32_t number = first; number <= last; number++) {
        instruction each = instruction_at(blame, number);

        if (is_long(each) && !writes_memory(each) && bits(each, 16, 8) == bits(address, 24, 8))
            return true;
    }
    return false;
}

bool gp_blame_find_loop(const gp_blame *blame, uint32_t offset, gp_looped_load *load)
{
    uint32_t own = offset / GP_INSTRUCTION_BYTES + 1;
    uint32_t address = own;
    uint32_t branch = own;

    if (own >= blame->nodes.count || !is_long(instruction_at(blame, own)))
        return false;
    while (branch < own + LONGEST_BODY && !may_leave(instruction_at(blame, branch)))
        branch++;
    do {
        if (address == 1 || own - address == LONGEST_BODY || blame->nodes.items[address].first_jump)
            return false;
    } while (!computes_address(instruction_at(blame, --address), instruction_at(blame, own)));

    instruction closing = instruction_at(blame, branch);
    *load =
        (gp_looped_load){(address - 1) * GP_INSTRUCTION_BYTES, (branch - 1) * GP_INSTRUCTION_BYTES};
    return opcode_of(closing) == BRA && distance_of(closing) < 0 &&
           is_chased(blame, instruction_at(blame, address),
                     address - GP_MIN(address - 1, LONGEST_BODY), branch);
}

void gp_blame_close(gp_blame *blame)
{
    gp_array_clear(&blame->nodes);
}
