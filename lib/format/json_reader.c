#include "format/json_reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/spelling.h"
#include "base/utf8.h"

void gp_json_reader_clear(gp_json_reader *json)
{
    gp_text_clear(&json->key);
    gp_text_clear(&json->string);
}

void gp_json_reject(gp_json_reader *json, const char *format, ...)
{
    va_list arguments;

    if (json->state != GP_JSON_GOOD)
        return;
    json->state = GP_JSON_DAMAGED;
    va_start(arguments, format);
    vsnprintf(json->problem, sizeof json->problem, format, arguments);
    va_end(arguments);
}

bool gp_json_allocated(gp_json_reader *json, bool allocated)
{
    if (!allocated && json->state == GP_JSON_GOOD)
        json->state = GP_JSON_NO_MEMORY;
    return allocated;
}

static void expected(gp_json_reader *json, const char *what)
{
    if (json->at == json->end && json->state == GP_JSON_GOOD)
        json->state = GP_JSON_TRUNCATED;
    gp_json_reject(json, "expected %s", what);
}

/* As gp_json_peek(), but does not skip white space. */
static int next_byte(const gp_json_reader *json)
{
    return json->state == GP_JSON_GOOD && json->at < json->end ? (unsigned char)*json->at : -1;
}

static bool take_byte(gp_json_reader *json, int byte)
{
    bool there = next_byte(json) == byte;

    json->at += there;
    return there;
}

int gp_json_peek(gp_json_reader *json)
{
    int byte;

    while ((byte = next_byte(json)) == ' ' || byte == '\n' || byte == '\r' || byte == '\t')
        json->at++;
    return byte;
}

static bool take(gp_json_reader *json, int token)
{
    return gp_json_peek(json) == token && take_byte(json, token);
}

static uint32_t read_code_unit(gp_json_reader *json)
{
    uint32_t unit = 0;

    for (int i = 0; i < 4; i++) {
        char digit = gp_lower((char)next_byte(json));
        if (digit >= '0' && digit <= '9') {
            unit = unit << 4 | (uint32_t)(digit - '0');
        } else if (digit >= 'a' && digit <= 'f') {
            unit = unit << 4 | (uint32_t)(digit - 'a' + 10);
        } else {
            expected(json, "four hexadecimal digits");
            break;
        }
        json->at++;
    }
    return unit;
}

/* Reads what follows a backslash. */
static uint32_t read_escape(gp_json_reader *json)
{
    static const char letters[] = "\"\\/bfnrt";

    for (size_t i = 0; letters[i]; i++) {
        if (take_byte(json, letters[i]))
            return (uint32_t) "\"\\/\b\f\n\r\t"[i];
    }
    if (!take_byte(json, 'u'))
        expected(json, "an escape such as \\n");

    uint32_t unit = read_code_unit(json);
    const char *after = json->at;
    if (gp_utf16_is_high(unit) && take_byte(json, '\\') && take_byte(json, 'u')) {
        uint32_t pair = gp_utf16_join(unit, read_code_unit(json));
        if (pair != GP_REPLACEMENT)
            return pair;
    }
    if (json->state == GP_JSON_GOOD)
        json->at = after;
    return unit && !gp_utf16_is_surrogate(unit) ? unit : GP_REPLACEMENT;
}

static const char *read_string_into(gp_json_reader *json, gp_text *text)
{
    text->count = 0;
    if (!take(json, '"'))
        expected(json, "a string");

    while (json->state == GP_JSON_GOOD) {
        const char *stop = json->at;
        while (stop < json->end && (unsigned char)*stop >= ' ' && *stop != '"' && *stop != '\\')
            stop++;
        gp_text_add_bytes(text, json->at, (size_t)(stop - json->at));
        json->at = stop;

        if (take_byte(json, '"'))
            break;
        if (take_byte(json, '\\'))
            gp_utf8_add(text, read_escape(json));
        else
            expected(json, "the end of the string");
    }
    gp_json_allocated(json, !text->failed);
    return json->state == GP_JSON_GOOD ? gp_text_string(text) : "";
}

const char *gp_json_read_string(gp_json_reader *json)
{
    return read_string_into(json, &json->string);
}

static bool read_word(gp_json_reader *json, const char *word)
{
    if (gp_json_peek(json) != *word)
        return false;
    for (const char *letter = word; *letter; letter++) {
        if (!take_byte(json, *letter))
            expected(json, word);
    }
    return json->state == GP_JSON_GOOD;
}

bool gp_json_read_null(gp_json_reader *json)
{
    return read_word(json, "null");
}

bool gp_json_read_bool(gp_json_reader *json)
{
    if (read_word(json, "true"))
        return true;
    if (!read_word(json, "false"))
        expected(json, "true or false");
    return false;
}

/* A number as it is written: `digits` / 10^`decimals`, if it is `simple`. */
typedef struct number {
    const char *text;
    uint64_t digits;
    size_t decimals;
    bool simple;
} number;

static size_t scan_digits(gp_json_reader *json, number *scanned)
{
    const char *first = json->at;

    for (int byte; (byte = next_byte(json)) >= '0' && byte <= '9'; json->at++) {
        if (__builtin_mul_overflow(scanned->digits, 10U, &scanned->digits) ||
            __builtin_add_overflow(scanned->digits, (unsigned)(byte - '0'), &scanned->digits))
            scanned->simple = false;
    }
    if (json->at == first)
        expected(json, "a number");
    return (size_t)(json->at - first);
}

static number scan_number(gp_json_reader *json)
{
    gp_json_peek(json);
    number scanned = {.text = json->at};

    scanned.simple = !take_byte(json, '-');
    scan_digits(json, &scanned);
    if (take_byte(json, '.'))
        scanned.decimals = scan_digits(json, &scanned);
    if (take_byte(json, 'e') || take_byte(json, 'E')) {
        scanned.simple = false;
        if (!take_byte(json, '-'))
            take_byte(json, '+');
        scan_digits(json, &scanned);
    }
    /* A report never ends in a number, so this one was cut short: the file is truncated. */
    if (json->at == json->end)
        expected(json, "more");
    return scanned;
}

/* The value of the number that was just scanned, which ends at the reader's position. */
static double value_of(gp_json_reader *json, const number *scanned)
{
    if (scanned->simple && !scanned->decimals)
        return (double)scanned->digits;

    json->string.count = 0;
    gp_text_add_bytes(&json->string, scanned->text, (size_t)(json->at - scanned->text));
    gp_json_allocated(json, !json->string.failed);
    return gp_parse_double(gp_text_string(&json->string), NULL);
}

double gp_json_read_real(gp_json_reader *json)
{
    if (gp_json_read_null(json))
        return (double)NAN;

    number scanned = scan_number(json);
    double value = value_of(json, &scanned);
    return isfinite(value) ? value : (double)NAN;
}

uint64_t gp_json_read_count(gp_json_reader *json, uint64_t max)
{
    bool quoted = take(json, '"');
    number scanned = scan_number(json);
    bool whole = scanned.simple && !scanned.decimals;

    if (!whole) {
        double value = value_of(json, &scanned);
        whole = value >= 0 && value < 0x1p64 && value == floor(value);
        scanned.digits = whole ? (uint64_t)value : 0;
    }
    if (json->state == GP_JSON_GOOD && (!whole || scanned.digits > max)) {
        json->at = scanned.text;
        gp_json_reject(json, "expected a whole number from 0 to %" PRIu64, max);
    }
    if (quoted && !take_byte(json, '"'))
        expected(json, "the end of the string");
    return json->state == GP_JSON_GOOD ? scanned.digits : 0;
}

uint64_t gp_json_read_thousandths(gp_json_reader *json)
{
    number scanned = scan_number(json);

    if (scanned.simple && scanned.decimals == 3)
        return scanned.digits;

    double value = round(value_of(json, &scanned) * 1000);
    if (value >= 0 && value < 0x1p64)
        return (uint64_t)value;
    gp_json_reject(json, "expected a time since the start of the capture");
    return 0;
}

void gp_json_enter(gp_json_reader *json, char bracket)
{
    if (!take(json, bracket))
        expected(json, bracket == '{' ? "an object" : "an array");
    json->just_entered = true;
}

static bool next_before(gp_json_reader *json, char closing)
{
    bool first = json->just_entered;

    json->just_entered = false;
    if (take(json, closing))
        return false;
    if (!first && !take(json, ','))
        expected(json, closing == '}' ? "\",\" or \"}\"" : "\",\" or \"]\"");
    gp_json_peek(json);
    return json->state == GP_JSON_GOOD;
}

bool gp_json_next_item(gp_json_reader *json)
{
    return next_before(json, ']');
}

const char *gp_json_next_member(gp_json_reader *json)
{
    if (!next_before(json, '}'))
        return NULL;

    const char *key = read_string_into(json, &json->key);
    if (!take(json, ':'))
        expected(json, "\":\"");
    gp_json_peek(json);
    return json->state == GP_JSON_GOOD ? key : NULL;
}

bool gp_json_find(gp_json_reader *json, const char *object, const char *key)
{
    if (json->state != GP_JSON_GOOD)
        return false;
    json->at = object;
    gp_json_enter(json, '{');
    for (const char *found; (found = gp_json_next_member(json)); gp_json_skip(json)) {
        if (strcmp(found, key) == 0)
            return true;
    }
    return false;
}

static void skip_scalar(gp_json_reader *json)
{
    int byte = gp_json_peek(json);

    if (byte == '"')
        gp_json_read_string(json);
    else if (byte == 't' || byte == 'f')
        gp_json_read_bool(json);
    else if (byte == '-' || (byte >= '0' && byte <= '9'))
        scan_number(json);
    else if (!gp_json_read_null(json))
        expected(json, "a value");
}

void gp_json_skip(gp_json_reader *json)
{
    uint64_t arrays = 0; /* a bit for each open level */
    unsigned depth = 0;

    do {
        int byte = gp_json_peek(json);
        if (byte != '{' && byte != '[') {
            skip_scalar(json);
        } else if (depth++ < GP_JSON_MAX_DEPTH) {
            arrays = arrays << 1 | (byte == '[');
            gp_json_enter(json, (char)byte);
        } else {
            gp_json_reject(json, "it nests more than %d levels deep", GP_JSON_MAX_DEPTH);
        }
        while (depth && !(arrays & 1 ? gp_json_next_item(json) : !!gp_json_next_member(json))) {
            arrays >>= 1;
            depth--;
        }
    } while (depth);
}
