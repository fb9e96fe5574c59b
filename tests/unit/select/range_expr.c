/* Range expressions: examples, errors, limits, and agreement with a matcher that backtracks. */
#include "select/range_expr.h"
#include "../check.h"
#include "../random.h"
#include "select/selector.h"

/* Open ranges are words, outermost first. "D:A" is in domain D, and "~A" is a start/end range. */
static const struct {
    const char *expression;
    const char *open;
    bool selected;
} examples[] = {
    {"A/", "X A Y", true},
    {"A/", "AB", false},
    {"A/", "a", false},
    {"A/", "D:A", false},
    {"A/", "~A", false},
    {"A/", "", false},
    {"D@A/", "D:A", true},
    {"D@A/", "A", false},
    {"regex:.*@A/", "D:A", true},
    {"regex:.*@A/", "A", true},
    {"[A", "A X", true},
    {"[A", "X A", false},
    {"[A", "D:X A", true},
    {"A]", "X A", true},
    {"A]", "A X", false},
    {"A]", "A D:X ~Y", true},
    {"A/B", "X A B Y", true},
    {"A/B", "A X B", false},
    {"A/B", "A D:X B", true},
    {"A/*/B", "A B", true},
    {"A/*/B", "A X Y B", true},
    {"A/+/B", "A X B", true},
    {"A/+/B", "A B", false},
    {"A/+/B", "A X Y B", false},
    {"A,B", "~B ~X ~A", true},
    {"A,B", "~A", false},
    {"A,B", "A B", false},
    {"A\\[i\\]", "~A[i]", true},
    {"a\\@b\\,c\\/d\\*\\+/", "a@b,c/d*+", true},
    {"A,B/", "A,B", true},
    {"A,B/", "~A ~B", false},
    {"[A,B", "A,B", true},
    {"D@X/A,B]", "D:X D:A,B", true},
    {"regex:^A,B/", "A,B", true},
    {"<default domain>@A/", "A", true},
    {"<default domain>@A/", "D:A", false},
    {"regex:<default domain>@A.*", "~AB", true},
    {"c++/", "c++", true},
    {"A", "A", true},
    {"A", "~A", true},
    {"[A]", "A", true},
    {"[A]", "A A", false},
    {"A/B", "A X A B", true},
    {"A/+/+/B", "A X B", false},
    {"A/+/+/B", "A X Y B", true},
    {"regex:layer\\d+/attn", "layer12 self_attn", true},
    {"regex:layer[0-9]{1,2}$/", "layer123", false},
    {"regex:/[AB]x/", "X Bx", true},
    {"regex:x[AB/]", "xB Y", true},
    {"regex:[A.*/B]", "AX XB", true},
    {"regex:[A.*/B]", "AX XB Y", false},
    {"regex:a\\/b/", "a/b", true},
};

static const struct {
    const char *expression;
    const char *message;
} errors[] = {
    {"", "It is empty."},
    {"*/A", "character 1. A * or + must follow a name"},
    {"D@A,E@B", "character 6. An expression has one domain"},
    {"A//B", "character 3. A name is missing."},
    {"@A", "character 1. A name is missing."},
    {"A,", "character 3. A name is missing."},
    {"layer*/", "character 6. If this character is part of a name"},
    {"A[i]/", "\n  A[i]/\n   ^"},
    {"regex:A/(B/", "character 9. This ( is never closed."},
};

static const gp_range_node *open_ranges(gp_range_tree *tree, const char *open)
{
    gp_range_node *node = NULL;
    gp_words words = {0};

    REQUIRE(gp_words_split(&words, open, " "));
    for (size_t i = 0; i < words.count; i++) {
        char *name = words.items[i];
        const char *domain = strchr(name, ':') ? strsep(&name, ":") : NULL;
        gp_range_label label = {name + (*name == '~'), domain, *name == '~'};
        node = gp_range_tree_child(tree, node, &label);
        REQUIRE(node);
    }
    gp_words_clear(&words);
    return node;
}

static void check_match(const char *text, const char *open, bool expected)
{
    gp_range_tree tree = {0};
    gp_range_expr *expr;

    if (gp_range_expr_new(text, &expr) != GPUPROF_OK)
        check_at(false, __FILE__, __LINE__, text, gp_error_message());
    else
        check_at(gp_range_expr_matches(expr, open_ranges(&tree, open)) == expected, __FILE__,
                 __LINE__, text, open);
    gp_range_expr_free(expr);
    gp_range_tree_clear(&tree);
}

/* The reference: a letter for each part and each range. NOLINTNEXTLINE(misc-no-recursion) */
static bool fits(const char *parts, const char *stack)
{
    if (!*parts)
        return !*stack;
    if (*parts == '*')
        return fits(parts + 1, stack) || (*stack && fits(parts, stack + 1));
    return *stack && (*parts == '+' || *parts == *stack) && fits(parts + 1, stack + 1);
}

/* Gives the pushed and the started ranges of one domain, a letter each. */
static void add_random_ranges(gp_text *open, bool in_domain, char *pushed, char *started)
{
    for (size_t left = random_below(8); left; left--) {
        char name = "AABC"[random_below(4)];
        bool here = random_below(5);
        bool start_end = !random_below(4);

        gp_text_printf(open, "%s%s%c ", here == in_domain ? "D:" : "", start_end ? "~" : "", name);
        if (here)
            *(start_end ? started++ : pushed++) = name;
    }
}

static void test_agrees_with_the_reference(void)
{
    bool in_domain = random_below(2);
    bool outermost = random_below(2);
    bool innermost = random_below(2);
    char pushed[8] = "";
    char started[8] = "";
    gp_text open = {0};
    gp_text text = {0};
    gp_text parts = {0};

    add_random_ranges(&open, in_domain, pushed, started);
    gp_text_printf(&text, "%s%s%s", random_below(2) ? "regex:" : "", in_domain ? "D@" : "",
                   outermost ? "[" : "");
    gp_text_add(&parts, outermost ? "" : "*");
    for (size_t i = 0, count = 1 + random_below(4); i < count; i++) {
        char part = "ABA*+"[random_below(i ? 5 : 2)];
        gp_text_printf(&text, "%c%s", part, i + 1 == count && innermost ? "]" : "/");
        gp_text_printf(&parts, "%c", part);
    }
    gp_text_add(&parts, innermost ? "" : "*");

    check_match(text.items, gp_text_string(&open), fits(parts.items, pushed));
    check_match(in_domain ? "D@A,B" : "A,B", gp_text_string(&open),
                strchr(started, 'A') && strchr(started, 'B'));
    check_match(in_domain ? "D@C" : "C", gp_text_string(&open),
                strchr(started, 'C') || strchr(pushed, 'C'));
    gp_text_clear(&open);
    gp_text_clear(&text);
    gp_text_clear(&parts);
}

static void test_escaped_name_matches_itself(void)
{
    char name[6] = "";
    gp_text text = {0};

    for (size_t i = 0, length = 1 + random_below(5); i < length; i++)
        name[i] = "a@,[]/*+\\"[random_below(9)];
    gp_range_expr_escape(&text, name);
    check_match(text.items, name, true);
    gp_text_add(&text, "]");
    check_match(text.items, name, true);
    gp_text_clear(&text);
}

static void test_limits(void)
{
    gp_text text = {0};
    gp_text open = {0};

    for (int i = 0; i < 127; i++)
        gp_text_add(&text, "A/*/");
    for (int i = 0; i < 1000; i++)
        gp_text_add(&open, "A ");
    gp_text_add(&text, "B/A/");
    check_match(text.items, open.items, false);
    gp_text_add(&text, "A/");
    CHECK(gp_check_range_expression(text.items) == GPUPROF_ERROR_INVALID_ARGUMENT);
    CHECK_CONTAINS(gp_error_message(), "more than 256 names");
    gp_text_clear(&text);
    gp_text_clear(&open);
}

int main(void)
{
    for (size_t i = 0; i < GP_COUNT_OF(examples); i++)
        check_match(examples[i].expression, examples[i].open, examples[i].selected);
    for (size_t i = 0; i < GP_COUNT_OF(errors); i++) {
        CHECK(gp_check_range_expression(errors[i].expression) == GPUPROF_ERROR_INVALID_ARGUMENT);
        CHECK_CONTAINS(gp_error_message(), errors[i].message);
    }
    test_limits();
    for (int i = 0; i < 20000 && !check_failures; i++) {
        test_agrees_with_the_reference();
        test_escaped_name_matches_itself();
    }
    return check_result();
}
