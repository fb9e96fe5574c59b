/* Types, parameters and template arguments. */
#include "base/spelling.h"
#include "select/demangle/reader.h"
#include "select/syntax.h"

/* NOLINTBEGIN(misc-no-recursion): gp_reader_descend() bounds it. */

/* clang-format off */
static const struct {
    const char *code;
    const char *text;
} builtins[] = {
    {"v", "void"}, {"b", "bool"}, {"c", "char"}, {"a", "signed char"}, {"h", "unsigned char"},
    {"s", "short"}, {"t", "unsigned short"}, {"i", "int"}, {"j", "unsigned int"}, {"l", "long"},
    {"m", "unsigned long"}, {"x", "long long"}, {"y", "unsigned long long"}, {"n", "__int128"},
    {"o", "unsigned __int128"}, {"f", "float"}, {"d", "double"}, {"e", "long double"},
    {"g", "__float128"}, {"w", "wchar_t"}, {"z", "..."}, {"Du", "char8_t"}, {"Ds", "char16_t"},
    {"Di", "char32_t"}, {"Dn", "std::nullptr_t"}, {"Da", "auto"}, {"Dc", "decltype(auto)"},
    {"Dh", "__fp16"}, {"DF16_", "_Float16"}, {"DF16b", "std::bfloat16_t"}, {"DF32_", "_Float32"},
    {"DF64_", "_Float64"}, {"DF128_", "_Float128"},
};
/* clang-format on */

static gp_type_text read_type(gp_reader *reader);

static gp_type_text plain(const char *text)
{
    return (gp_type_text){text, "", false};
}

/* What goes between a type and the next piece of its declarator. */
static const char *gap_after(gp_type_text type)
{
    return type.is_declarator && (gp_ends_with(type.left, "*") || gp_ends_with(type.left, "&")) ? ""
           : gp_ends_with(type.left, " ")                                                       ? ""
                                          : " ";
}

const char *gp_read_qualifiers(gp_reader *reader)
{
    const char *is_restrict = gp_reader_accept(reader, "r") ? "restrict " : "";
    const char *is_volatile = gp_reader_accept(reader, "V") ? "volatile " : "";
    const char *is_const = gp_reader_accept(reader, "K") ? "const " : "";

    return GP_JOIN(reader, is_const, is_volatile, is_restrict);
}

static gp_type_text read_function(gp_reader *reader, const char *qualifiers)
{
    const char *exceptions = gp_reader_accept(reader, "Do") ? " noexcept" : "";

    gp_reader_expect(reader, "F");
    gp_reader_accept(reader, "Y"); /* extern "C" */

    gp_type_text type = read_type(reader);
    const char *parameters = gp_read_parameters(reader);
    gp_reader_expect(reader, "E");
    type.left = GP_JOIN(reader, type.left, gap_after(type));
    type.right = GP_JOIN(reader, parameters, qualifiers, exceptions, type.right);
    return type;
}

static bool is_at_function(const gp_reader *reader)
{
    return *reader->at == 'F' || gp_starts_with(reader->at, "Do");
}

static gp_type_text read_qualified(gp_reader *reader)
{
    const char *qualifiers = gp_read_qualifiers(reader);

    if (is_at_function(reader))
        return read_function(reader, gp_starts_with(qualifiers, "const") ? " const" : " volatile");

    gp_type_text type = read_type(reader);
    type.left = type.is_declarator ? GP_JOIN(reader, type.left, gap_after(type), qualifiers)
                                   : GP_JOIN(reader, qualifiers, type.left);
    return type;
}

static gp_type_text read_pointer(gp_reader *reader, const char *sign)
{
    gp_type_text type = read_type(reader);
    bool needs_brackets = *type.right && *type.right != ')';

    type.left = GP_JOIN(reader, type.left, gap_after(type), needs_brackets ? "(" : "", sign);
    type.right = GP_JOIN(reader, needs_brackets ? ")" : "", type.right);
    type.is_declarator = true;
    return type;
}

/* Of an array or a vector: a number, an expression or nothing. */
static const char *read_length(gp_reader *reader)
{
    const char *length = gp_read_span(reader, GP_DIGITS);

    if (!*length && *reader->at != '_')
        length = gp_read_expression(reader);
    gp_reader_expect(reader, "_");
    return length;
}

static gp_type_text read_array(gp_reader *reader)
{
    const char *length = read_length(reader);
    gp_type_text type = read_type(reader);

    type.left = GP_JOIN(reader, type.left, gap_after(type));
    type.right = GP_JOIN(reader, "[", length, "]", type.right);
    return type;
}

static const char *read_vector(gp_reader *reader)
{
    const char *length = read_length(reader);
    const char *element = gp_read_type(reader);

    return GP_JOIN(reader, element, " __attribute((vector_size(", length, "*sizeof(", element,
                   ")))) ");
}

const char *gp_read_template_parameter(gp_reader *reader)
{
    gp_reader_expect(reader, "T");
    return GP_JOIN(reader, "T", gp_read_ordinal(reader));
}

/* Any type that a later substitution can stand for. */
static gp_type_text read_compound(gp_reader *reader)
{
    const char *text;

    if (*reader->at && strchr("rVK", *reader->at))
        return read_qualified(reader);
    if (is_at_function(reader))
        return read_function(reader, "");
    if (gp_reader_accept(reader, "P"))
        return read_pointer(reader, "*");
    if (gp_reader_accept(reader, "R"))
        return read_pointer(reader, "&");
    if (gp_reader_accept(reader, "O"))
        return read_pointer(reader, "&&");
    if (gp_reader_accept(reader, "M"))
        return read_pointer(reader, GP_JOIN(reader, " :: ", gp_read_type(reader), "::*"));
    if (gp_reader_accept(reader, "A"))
        return read_array(reader);

    if (gp_reader_accept(reader, "Dp")) {
        text = GP_JOIN(reader, gp_read_type(reader), "...");
    } else if (gp_reader_accept(reader, "Dv")) {
        text = read_vector(reader);
    } else if (gp_reader_accept(reader, "C")) {
        text = GP_JOIN(reader, "_Complex ", gp_read_type(reader), " ");
    } else if (gp_reader_accept(reader, "u")) {
        text = gp_read_identifier(reader);
    } else if (gp_reader_accept(reader, "Dt")) {
        text = GP_JOIN(reader, "decltype(", gp_read_expression(reader), ")");
        gp_reader_expect(reader, "E");
    } else if (gp_reader_accept(reader, "DT")) {
        text = GP_JOIN(reader, "decltype((", gp_read_expression(reader), "))");
        gp_reader_expect(reader, "E");
    } else if (*reader->at == 'T') {
        text = gp_read_template_parameter(reader);
        if (*reader->at == 'I')
            gp_reader_remember(reader, plain(text));
        text = gp_read_template_arguments(reader, text);
    } else {
        text = gp_read_type_name(reader);
    }
    return plain(text);
}

static gp_type_text read_type(gp_reader *reader)
{
    gp_type_text type;

    for (size_t i = 0; i < GP_COUNT_OF(builtins); i++) {
        if (gp_reader_accept(reader, builtins[i].code))
            return plain(builtins[i].text);
    }
    if (*reader->at == 'S' && reader->at[1] != 't') {
        type = gp_read_substitution(reader);
        if (*reader->at != 'I')
            return type;
        type = plain(gp_read_template_arguments(reader, type.left));
    } else {
        gp_reader_descend(reader);
        type = *reader->at ? read_compound(reader) : plain(gp_reader_fail(reader));
        gp_reader_ascend(reader);
    }
    gp_reader_remember(reader, type);
    return type;
}

const char *gp_read_type(gp_reader *reader)
{
    gp_type_text type = read_type(reader);

    return *type.right ? GP_JOIN(reader, type.left, type.right) : type.left;
}

/* Reads up to an E or the end. */
const char *gp_read_parameters(gp_reader *reader)
{
    const char *list = "";

    if (gp_reader_accept(reader, "v"))
        return "()";
    while (*reader->at && *reader->at != 'E')
        list = gp_reader_list(reader, list, gp_read_type(reader));
    return GP_JOIN(reader, "(", list, ")");
}

static const char *read_argument_list(gp_reader *reader)
{
    const char *list = "";

    gp_reader_descend(reader);
    while (gp_reader_has_more(reader))
        list = gp_reader_list(reader, list, gp_read_template_argument(reader));
    gp_reader_ascend(reader);
    return list;
}

const char *gp_read_template_argument(gp_reader *reader)
{
    if (gp_reader_accept(reader, "J") || gp_reader_accept(reader, "I"))
        return read_argument_list(reader);
    if (*reader->at == 'L')
        return gp_read_expression(reader);
    if (!gp_reader_accept(reader, "X"))
        return gp_read_type(reader);

    const char *expression = gp_read_expression(reader);
    gp_reader_expect(reader, "E");
    return expression;
}

const char *gp_read_template_arguments(gp_reader *reader, const char *name)
{
    if (!gp_reader_accept(reader, "I"))
        return name;
    return GP_JOIN(reader, name, "<", read_argument_list(reader), ">");
}

/* NOLINTEND(misc-no-recursion) */
