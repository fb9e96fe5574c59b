#include "format/top_rows.h"

#include <math.h>

size_t gp_top_rows_limit(size_t rows, size_t limit)
{
    return rows <= limit + 1 ? rows : limit;
}

void gp_top_rows_offer(gp_top_rows *top, size_t row, double key)
{
    size_t place = top->count;

    key = isnan(key) ? -1 : key;
    for (; place && top->keys[place - 1] < key; place--) {
        top->rows[place] = top->rows[place - 1];
        top->keys[place] = top->keys[place - 1];
    }
    top->rows[place] = row;
    top->keys[place] = key;
    top->count += top->count < top->limit;
}

bool gp_top_rows_has(const gp_top_rows *top, size_t row)
{
    for (size_t i = 0; i < top->count; i++) {
        if (top->rows[i] == row)
            return true;
    }
    return false;
}
