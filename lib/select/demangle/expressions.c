/* Literals, and the expressions in the signature of a template, such as that of an enable_if. */
#include "base/spelling.h"
#include "base/text.h"
#include "select/demangle/reader.h"
#include "select/syntax.h"

/* NOLINTBEGIN(misc-no-recursion): gp_reader_descend() bounds it. */

typedef struct operation {
    const char *code;
    const char *sign;
    int operands; /* 0 for one that is read only as the name of a function */
} operation;

/* clang-format off */
static const operation operations[] = {
    {"ps", "+", 1},  {"ng", "-", 1},   {"ad", "&", 1},   {"de", "*", 1},   {"co", "~", 1},
    {"nt", "!", 1},  {"pl", "+", 2},   {"mi", "-", 2},   {"ml", "*", 2},   {"dv", "/", 2},
    {"rm", "%", 2},  {"an", "&", 2},   {"or", "|", 2},   {"eo", "^", 2},   {"ls", "<<", 2},
    {"rs", ">>", 2}, {"eq", "==", 2},  {"ne", "!=", 2},  {"lt", "<", 2},   {"gt", ">", 2},
    {"le", "<=", 2}, {"ge", ">=", 2},  {"ss", "<=>", 2}, {"aa", "&&", 2},  {"oo", "||", 2},
    {"cm", ",", 2},  {"aS", "=", 2},   {"pL", "+=", 2},  {"mI", "-=", 2},  {"mL", "*=", 2},
    {"dV", "/=", 2}, {"rM", "%=", 2},  {"aN", "&=", 2},  {"oR", "|=", 2},  {"eO", "^=", 2},
    {"lS", "<<=", 2}, {"rS", ">>=", 2}, {"pm", "->*", 2}, {"pt", "->", 2},  {"dt", ".", 2},
    {"pp", "++", 0}, {"mm", "--", 0},  {"cl", "()", 0},  {"ix", "[]", 0},  {"nw", "new ", 0},
    {"na", "new[] ", 0}, {"dl", "delete ", 0}, {"da", "delete[] ", 0},
};
/* clang-format on */

/* Those that put their one operand between two texts. */
static const struct {
    const char *code;
    const char *before;
    const char *after;
    const char *(*read)(gp_reader *reader);
} wrappers[] = {
    {"st", "sizeof(", ")", gp_read_type},          {"sz", "sizeof(", ")", gp_read_expression},
    {"at", "alignof(", ")", gp_read_type},         {"az", "alignof(", ")", gp_read_expression},
    {"sZ", "sizeof...(", ")", gp_read_expression}, {"nx", "noexcept(", ")", gp_read_expression},
    {"sp", "", "...", gp_read_expression},         {"gs", "::", "", gp_read_expression},
    {"fp", "param#", "", gp_read_ordinal},
};

static const operation *read_operation(gp_reader *reader)
{
    for (size_t i = 0; i < GP_COUNT_OF(operations); i++) {
        if (gp_reader_accept(reader, operations[i].code))
            return &operations[i];
    }
    return NULL;
}

const char *gp_read_operator(gp_reader *reader)
{
    const operation *found = read_operation(reader);

    return found ? found->sign : NULL;
}

/* It is mangled as the hexadecimal digits of its bits. */
static const char *read_float(gp_reader *reader, bool is_double)
{
    uint64_t bits = strtoull(gp_read_span(reader, GP_DIGITS "abcdef"), NULL, 16);
    uint32_t narrow_bits = (uint32_t)bits;
    gp_text text = {0};
    double wide;
    float narrow;

    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &narrow_bits, sizeof narrow);
    gp_text_printf(&text, "%.*G", is_double ? 15 : 6, is_double ? wide : (double)narrow);

    const char *digits = gp_text_string(&text);
    const char *value = GP_JOIN(reader, digits, strpbrk(digits, ".EN") ? "" : ".0");
    gp_text_clear(&text);
    return value;
}

/* What follows the L, up to the E. */
static const char *read_literal(gp_reader *reader)
{
    if (gp_reader_accept(reader, "_Z"))
        return gp_read_encoding(reader, false);
    if (gp_starts_with(reader->at, "DnE") && gp_reader_accept(reader, "Dn"))
        return "nullptr";

    char code = *reader->at;
    const char *type = gp_read_type(reader);
    if (code == 'f' || code == 'd')
        return GP_JOIN(reader, "(", type, ")", read_float(reader, code == 'd'));

    const char *sign = gp_reader_accept(reader, "n") ? "-" : "";
    return GP_JOIN(reader, "(", type, ")", sign, gp_read_span(reader, GP_DIGITS));
}

static const char *read_list(gp_reader *reader)
{
    const char *list = "";

    while (gp_reader_has_more(reader))
        list = gp_reader_list(reader, list, gp_read_expression(reader));
    return list;
}

static const char *read_simple_name(gp_reader *reader)
{
    gp_reader_accept(reader, "on"); /* an operator follows */
    return gp_read_template_arguments(reader, gp_read_unqualified_name(reader));
}

/* What follows the sr: a name whose scope depends on a template's parameters. */
static const char *read_scoped_name(gp_reader *reader)
{
    const char *scope = "";
    bool has_levels = gp_reader_accept(reader, "N");

    if (has_levels || !strchr(GP_DIGITS, *reader->at))
        scope = GP_JOIN(reader, gp_read_type(reader), "::");
    else
        has_levels = true;
    while (has_levels && gp_reader_has_more(reader))
        scope = GP_JOIN(reader, scope, read_simple_name(reader), "::");
    return GP_JOIN(reader, scope, read_simple_name(reader));
}

static const char *read_cast(gp_reader *reader)
{
    const char *type = gp_read_type(reader);

    if (gp_reader_accept(reader, "_"))
        return GP_JOIN(reader, type, "(", read_list(reader), ")");
    return GP_JOIN(reader, "(", type, ")", gp_read_expression(reader));
}

static const char *read_operands(gp_reader *reader, const operation *found)
{
    if (!found || !found->operands)
        return gp_reader_fail(reader);

    const char *left = found->operands == 2 ? gp_read_expression(reader) : "";
    return GP_JOIN(reader, left, found->sign, gp_read_expression(reader));
}

static const char *read_expression(gp_reader *reader)
{
    const char *first;

    for (size_t i = 0; i < GP_COUNT_OF(wrappers); i++) {
        if (gp_reader_accept(reader, wrappers[i].code))
            return GP_JOIN(reader, wrappers[i].before, wrappers[i].read(reader), wrappers[i].after);
    }
    if (gp_reader_accept(reader, "L")) {
        first = read_literal(reader);
        gp_reader_expect(reader, "E");
        return first;
    }
    if (*reader->at == 'T')
        return gp_read_template_arguments(reader, gp_read_template_parameter(reader));
    if ((*reader->at && strchr(GP_DIGITS, *reader->at)) || gp_starts_with(reader->at, "on"))
        return read_simple_name(reader);
    if (gp_reader_accept(reader, "sr"))
        return read_scoped_name(reader);
    if (gp_reader_accept(reader, "cv"))
        return read_cast(reader);
    if (gp_reader_accept(reader, "cl")) {
        first = gp_read_expression(reader);
        return GP_JOIN(reader, first, "(", read_list(reader), ")");
    }
    if (gp_reader_accept(reader, "tl")) {
        first = gp_read_type(reader);
        return GP_JOIN(reader, first, "{", read_list(reader), "}");
    }
    if (gp_reader_accept(reader, "qu")) {
        first = GP_JOIN(reader, gp_read_expression(reader), "?");
        first = GP_JOIN(reader, first, gp_read_expression(reader), ":");
        return GP_JOIN(reader, first, gp_read_expression(reader));
    }
    return read_operands(reader, read_operation(reader));
}

const char *gp_read_expression(gp_reader *reader)
{
    gp_reader_descend(reader);
    const char *text = read_expression(reader);
    gp_reader_ascend(reader);
    return text;
}

/* NOLINTEND(misc-no-recursion) */
