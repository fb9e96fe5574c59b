/* Kernel patterns: examples, errors, limits, and agreement with glibc's regexec and fnmatch. */
#include <fnmatch.h>
#include <regex.h>

#include "../check.h"
#include "../random.h"
#include "select/pattern.h"
#include "select/selector.h"

static const struct {
    const char *pattern;
    const char *name;
    bool matches;
} examples[] = {
    {"gemm", "gemm", true},
    {"gemm", "sgemm", false},
    {"gemm", "Gemm", false},
    {"a,b", "a", false},
    {"gemm*", "gemm_nt", true},
    {"gemm*", "sgemm", false},
    {"?gemm", "égemm", true},
    {"[sd]gemm", "dgemm", true},
    {"[!sd]gemm", "dgemm", false},
    {"a\\*", "ab", false},
    {"f(float*, int (&)[N-1])", "f(float*, int (&)[N-1])", true},
    {"*<float, 4>(*)", "void scale<float, 4>(float*)", true},
    {"regex:gemm", "sgemm_nt", true},
    {"regex:^gemm", "sgemm", false},
    {"regex:_\\d+x\\d+$", "gemm_128x64", true},
    {"regex:\\d", "d", false},
    {"regex:^\\w+\\s\\S", "void f", true},
    {"regex:[\\d_]{3}", "a1_2", true},
    {"regex:[^\\D]", "abc", false},
    {"regex:[[:upper:]]", "abC", true},
    {"regex:\\badd\\b", "f<add>", true},
    {"regex:\\badd\\b", "padded", false},
    {"regex:(?i)^GEMM", "gemm", true},
    {"regex:^(?:a|b)+?$", "abba", true},
    {"regex:{lambda", "f<{lambda()#1}>", true},
    {"regex:^(?!nccl)", "ncclKernel", false},
    {"regex:^(?!nccl)", "my_nccl", true},
    {"regex:^(?!.*nccl)", "my_nccl", false},
    {"regex:^(?!a)(?!b)", "b", false},
    {"regex:^((?!nccl).)*$", "my_nccl_k", false},
    {"regex:^((?!nccl).)*$", "my_ncc_k", true},
    {"regex:gemm(?!_tn)", "gemm_tn gemm_nn", true},
    {"regex:^(?=.*b)(?=.*a)", "ab", true},
    {"regex:^(?!a(?!b))", "ab", true},
    {"regex:^(?!a(?!b))", "ac", false},
    {"regex:^(?=.{3}$)", "é\xa9€", true},
    {"regex:(?!)", "a", false},
    {"regex:\\x41", "A", true},
    {"regex:^.$", "\xff", true},
    {"regex:\xfe", "\xff", false},
};

static const struct {
    const char *pattern;
    const char *message;
} errors[] = {
    {"", "character 1. It is empty."},
    {"regex:", "character 7. It is empty."},
    {"regex:*gemm*", "character 7. There is nothing here to repeat."},
    {"regex:é(b", "character 8. This ( is never closed. For a (, write \\(.\n"
                  "  regex:é(b\n"
                  "         ^"},
    {"regex:a)", "character 8. This ) closes nothing."},
    {"regex:[a", "character 7. This [ is never closed."},
    {"regex:[z-a]", "character 8. This span runs backwards."},
    {"regex:[[:digits:]]", "character 8. There is no such class."},
    {"regex:a{3,2}", "character 8. These counts run backwards."},
    {"regex:a\\", "character 8. Nothing follows the backslash."},
    {"regex:(?!nccl).*", "character 7. Without a ^ before it"},
    {"regex:(?<!nccl)", "character 7. Lookbehind"},
    {"regex:^(?!nccl", "character 8. This ( is never closed."},
    {"regex:(a)\\1", "character 10. Back-references"},
    {"regex:((a{99}){99}){99}", "4,096 steps"},
    {"regex:a{99999999999999999999}", "4,096 steps"},
};

static void check_match(const char *text, const char *name, bool expected)
{
    gp_pattern *pattern;

    if (gp_pattern_new(text, &pattern) != GPUPROF_OK)
        check_at(false, __FILE__, __LINE__, text, gp_error_message());
    else
        check_at(gp_pattern_matches(pattern, name) == expected, __FILE__, __LINE__, text, name);
    gp_pattern_free(pattern);
}

static const char *repeated(const char *start, const char *piece, size_t count)
{
    static char text[200000];
    char *end = stpcpy(text, start);

    while (count--)
        end = stpcpy(end, piece);
    return text;
}

static void test_limits(void)
{
    CHECK(gp_check_kernel_pattern(repeated("", "a", 65536)) == GPUPROF_OK);
    CHECK(gp_check_kernel_pattern(repeated("", "a", 65537)) == GPUPROF_ERROR_INVALID_ARGUMENT);
    CHECK_CONTAINS(gp_error_message(), "longer than 65,536 bytes");
    CHECK(strlen(gp_error_message()) < 400);
    CHECK(gp_check_kernel_pattern(repeated("regex:", "(", 60000)) != GPUPROF_OK);
    CHECK_CONTAINS(gp_error_message(), "character 107. Groups nest more than 100 deep.");

    /* A matcher that backtracks would never finish these. */
    check_match("regex:^(a+)+$", repeated("", "a", 100000), true);
    check_match("regex:(a*)*(a|aa)+b", repeated("", "a", 100000), false);
    check_match("regex:(?!(a*)*$)a", repeated("", "a", 100000), false);
    check_match("*a*a*a*a*a*a*a*a*b", repeated("", "a", 100000), false);
}

static void add_random(gp_text *text, const char *const *pieces, size_t count, size_t most)
{
    for (size_t left = random_below(most + 1); left; left--)
        gp_text_add(text, pieces[random_below(count)]);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_random_regex(gp_text *text, int depth)
{
    static const char *const atoms[] = {"a", "b", "1", ".", "[ab]", "[^a]", "[0-9]", "\\w", "\\."};
    static const char *const repeats[] = {"", "", "", "*", "+", "?", "{2}", "{0,2}", "{2,}", "{0}"};

    for (size_t terms = 1 + random_below(3); terms; terms--) {
        if (depth && !random_below(4)) {
            gp_text_add(text, "(");
            add_random_regex(text, depth - 1);
            gp_text_add(text, ")");
        } else {
            gp_text_add(text, RANDOM_OF(atoms));
        }
        gp_text_add(text, RANDOM_OF(repeats));
        gp_text_add(text, terms > 1 && !random_below(4) ? "|" : "");
    }
}

static const char *random_name(void)
{
    static char name[8];
    size_t length = random_below(sizeof name);

    for (size_t i = 0; i < length; i++)
        name[i] = "aaabb1.*"[random_below(8)];
    name[length] = '\0';
    return name;
}

static void test_agrees_with_regexec(void)
{
    gp_text text = {0};
    regex_t reference;

    gp_text_add(&text, random_below(4) ? "regex:^" : "regex:");
    add_random_regex(&text, 2);
    gp_text_add(&text, random_below(4) ? "$" : "");
    REQUIRE(regcomp(&reference, text.items + strlen("regex:"), REG_EXTENDED | REG_NOSUB) == 0);
    for (int i = 0; i < 20; i++) {
        const char *name = random_name();
        check_match(text.items, name, regexec(&reference, name, 0, NULL, 0) == 0);
    }
    regfree(&reference);
    gp_text_clear(&text);
}

/* "^(?!A)(B)" matches where "^(B)" does and "^(A)" does not. */
static void test_lookahead_agrees_with_regexec(void)
{
    gp_text parts[2] = {{0}, {0}};
    gp_text text = {0};
    regex_t references[2];
    bool is_negative = random_below(2);

    for (size_t i = 0; i < 2; i++) {
        gp_text_add(&parts[i], "^(");
        add_random_regex(&parts[i], 2);
        gp_text_add(&parts[i], random_below(2) ? ")$" : ")");
        REQUIRE(regcomp(&references[i], parts[i].items, REG_EXTENDED | REG_NOSUB) == 0);
    }
    gp_text_printf(&text, "regex:(?%c%s)%s", is_negative ? '!' : '=', parts[0].items,
                   parts[1].items);
    for (int i = 0; i < 20; i++) {
        const char *name = random_name();
        check_match(text.items, name,
                    (regexec(&references[0], name, 0, NULL, 0) == 0) != is_negative &&
                        regexec(&references[1], name, 0, NULL, 0) == 0);
    }
    for (size_t i = 0; i < 2; i++) {
        regfree(&references[i]);
        gp_text_clear(&parts[i]);
    }
    gp_text_clear(&text);
}

static void test_agrees_with_fnmatch(void)
{
    static const char *const pieces[] = {"a", "b",    ".",    "*",     "*",
                                         "?", "[ab]", "[!a]", "[0-9]", "\\*"};
    gp_text glob = {0};

    gp_text_add(&glob, RANDOM_OF(pieces));
    add_random(&glob, pieces, GP_COUNT_OF(pieces), 4);
    for (int i = 0; i < 20; i++) {
        const char *name = random_name();
        check_match(glob.items, name, fnmatch(glob.items, name, 0) == 0);
    }
    gp_text_clear(&glob);
}

static void test_escaped_name_matches_itself(void)
{
    static const char *const pieces[] = {"regex:", "a", "*", "?", "[", "]", "\\", "(",
                                         "{2}",    "}", "|", "$", "^", ")", "é",  "\xff"};
    gp_text name = {0};
    gp_text escaped = {0};

    gp_text_add(&name, RANDOM_OF(pieces));
    add_random(&name, pieces, GP_COUNT_OF(pieces), 6);
    gp_pattern_escape(&escaped, name.items);
    check_match(escaped.items, name.items, true);
    gp_text_add(&name, "a");
    check_match(escaped.items, name.items, false);
    gp_text_clear(&name);
    gp_text_clear(&escaped);
}

int main(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(examples); i++)
        check_match(examples[i].pattern, examples[i].name, examples[i].matches);
    for (size_t i = 0; i < GP_COUNT_OF(errors); i++) {
        CHECK(gp_check_kernel_pattern(errors[i].pattern) == GPUPROF_ERROR_INVALID_ARGUMENT);
        CHECK_CONTAINS(gp_error_message(), errors[i].message);
    }
    test_limits();
    for (int i = 0; i < 2000 && !check_failures; i++) {
        test_agrees_with_regexec();
        test_lookahead_agrees_with_regexec();
        test_agrees_with_fnmatch();
        test_escaped_name_matches_itself();
    }
    return check_result();
}
