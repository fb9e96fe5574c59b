#include "select/device.h"

#include "base/spelling.h"
#include "select/selector.h"
#include "select/syntax.h"

enum {
    MAX_ORDINAL_DIGITS = 3,
    UUID_DIGITS = 32,
    LABEL_LENGTH = sizeof "GPU-" - 1,
};

int gp_device_ordinal(const char *item)
{
    size_t digits = strspn(item, GP_DIGITS);

    return digits && digits <= MAX_ORDINAL_DIGITS && !item[digits] ? (int)strtol(item, NULL, 10)
                                                                   : -1;
}

static const char *after_label(const char *uuid)
{
    char label[LABEL_LENGTH + 1] = "";

    memcpy(label, uuid, strnlen(uuid, LABEL_LENGTH));
    return gp_same_word(label, "GPU-") || gp_same_word(label, "MIG-") ? uuid + LABEL_LENGTH : uuid;
}

bool gp_device_matches(const char *item, int ordinal, const char *uuid)
{
    int wanted = gp_device_ordinal(item);
    if (wanted >= 0)
        return wanted == ordinal;
    if (!uuid)
        return false;

    uuid = after_label(uuid);
    for (item = after_label(item); *(item += strspn(item, "-")); item++, uuid++) {
        uuid += strspn(uuid, "-");
        if (gp_lower(*item) != gp_lower(*uuid))
            return false;
    }
    return true;
}

gpuprof_status gp_check_device(const char *device)
{
    const char *at = after_label(device);
    size_t digits = 0;
    size_t first = strspn(device, GP_DIGITS);

    if (first && first <= MAX_ORDINAL_DIGITS && device[first] == '-') {
        gp_syntax_error span = {device + first, "Name each device, as in 0,1,2."};
        return gp_syntax_fail("device", device, &span);
    }
    for (; digits < UUID_DIGITS && *at; at++) {
        if (strchr(GP_HEX_DIGITS, *at))
            digits++;
        else if (*at != '-' || !digits)
            break;
    }
    if (digits && !*at)
        return GPUPROF_OK;

    gp_syntax_error error = {at, "Give a CUDA ordinal such as 0, or a UUID as `nvidia-smi -L` "
                                 "prints it. The start of a UUID is enough."};
    return gp_syntax_fail("device", device, &error);
}
