#include "format/grid.h"

#include "format/terminal.h"

enum {
    GAP = 2,
    NAME_IN_ONE_PANEL = 30, /* names are cut down to this width if that avoids a second panel */
    NAME_IN_LEAD = 36,      /* or to this, if that keeps the first of several panels whole */
    NAME_IN_PANELS = 44,
    LONGEST_NAME = 72,
};

gp_grid_column *gp_grid_add(gp_grid *grid, const char *group, const char *label)
{
    gp_cell *cells = calloc(grid->rows, sizeof *cells);
    gp_grid_column *column = cells ? gp_array_extend(&grid->columns, 1) : NULL;

    grid->failed |= !column;
    if (!column) {
        free(cells);
        return NULL;
    }
    column->cells = cells;
    gp_text_add(&column->group, group);
    gp_text_add(&column->label, label);
    return column;
}

static size_t width_of(const gp_text *text)
{
    return gp_terminal_width(gp_text_string(text));
}

static void clear_column(gp_grid *grid, gp_grid_column *column)
{
    grid->failed |= column->group.failed || column->label.failed;
    gp_text_clear(&column->group);
    gp_text_clear(&column->label);
    for (size_t row = 0; row < grid->rows; row++) {
        grid->failed |= column->cells[row].text.failed;
        gp_text_clear(&column->cells[row].text);
    }
    free(column->cells);
}

static void measure_columns(gp_grid *grid)
{
    size_t kept = 0;

    for (size_t i = 0; i < grid->columns.count; i++) {
        gp_grid_column *column = &grid->columns.items[i];

        for (size_t row = 0; row < grid->rows; row++)
            column->width = GP_MAX(column->width, width_of(&column->cells[row].text));
        if (i && !column->width) {
            clear_column(grid, column);
            continue;
        }
        column->width = GP_MAX(column->width, width_of(&column->label));
        memmove(&grid->columns.items[kept++], column, sizeof *column);
    }
    grid->columns.count = kept;
}

/* The width of the columns from `first` up to `end`, each with the gap before it. */
static size_t span_of(const gp_grid *grid, size_t first, size_t end)
{
    size_t width = 0;

    while (first < end)
        width += GAP + grid->columns.items[first++].width;
    return width;
}

/* The end of the columns that share the group of `first` and fit in `room`; at least one column. */
static size_t end_of_group(const gp_grid *grid, size_t first, size_t room)
{
    const gp_grid_column *columns = grid->columns.items;
    size_t end = first + 1;

    while (end < grid->columns.count && columns[first].group.count &&
           strcmp(gp_text_string(&columns[first].group), gp_text_string(&columns[end].group)) ==
               0 &&
           span_of(grid, first, end + 1) <= room)
        end++;
    return end;
}

static size_t end_of_panel(gp_grid *grid, size_t first, size_t room, bool only_panel)
{
    size_t group = first;

    while (group < grid->columns.count) {
        size_t end = end_of_group(grid, group, room);
        gp_grid_column *column = &grid->columns.items[group];
        size_t span = span_of(grid, group, end) - GAP;

        column->width += GP_MAX(span, width_of(&column->group)) - span;
        if (group > first &&
            (span_of(grid, first, end) > room || (column->starts_panel && !only_panel)))
            break;
        group = end;
    }
    return group;
}

static void end_line(gp_text *text)
{
    while (text->count && text->items[text->count - 1] == ' ')
        text->count--;
    gp_text_add(text, "\n");
}

static void write_groups(const gp_grid *grid, size_t first, size_t end, size_t indent,
                         gp_text *text)
{
    size_t start = text->count;
    bool any = false;

    gp_terminal_repeat(text, " ", indent);
    for (size_t next; first < end; first = next) {
        const gp_text *group = &grid->columns.items[first].group;
        next = GP_MIN(end, end_of_group(grid, first, GP_LINE_WIDTH));
        size_t span = span_of(grid, first, next) - GAP;
        size_t spare = span - GP_MIN(span, width_of(group));
        bool ruled = next > first + 1 && spare >= 4;

        gp_terminal_repeat(text, " ", GAP + (ruled ? 0 : spare));
        gp_terminal_repeat(text, "─", ruled ? spare / 2 - 1 : 0);
        gp_text_add(text, ruled ? " " : "");
        gp_terminal_add(text, gp_text_string(group));
        gp_text_add(text, ruled ? " " : "");
        gp_terminal_repeat(text, "─", ruled ? spare - spare / 2 - 1 : 0);
        any = any || group->count;
    }
    if (any)
        end_line(text);
    else
        text->count = start;
}

/* Row -1 holds the columns' labels. */
static void write_row(const gp_grid *grid, size_t first, size_t end, size_t name_width, int row,
                      gp_text *text)
{
    const gp_grid_column *columns = grid->columns.items;
    const gp_text *name = row < 0 ? &columns->label : &columns->cells[row].text;
    size_t owed = name_width - gp_terminal_add_cut(text, gp_text_string(name), name_width) + GAP;

    for (const gp_grid_column *column = &columns[first]; column < &columns[end]; column++) {
        const gp_text *cell = row < 0 ? &column->label : &column->cells[row].text;
        const char *marks = row < 0 ? "" : column->cells[row].marks;
        size_t spare = column->width - width_of(cell);

        gp_terminal_repeat(text, " ", owed + (column->left ? 0 : spare));
        gp_terminal_add(text, gp_text_string(cell));
        gp_text_add(text, marks);
        owed = (column->left ? spare : 0) + GAP - strlen(marks);
    }
    end_line(text);
}

/* The room for the other columns, if the names are cut down to `name_width`. */
static size_t room_beside(const gp_grid *grid, size_t name_width)
{
    return GP_LINE_WIDTH -
           GP_MIN(grid->columns.items->width, GP_MAX(name_width, grid->least_name_width));
}

/* The end of the columns that belong in the first panel. */
static size_t end_of_lead(const gp_grid *grid)
{
    size_t end = 1;

    while (end < grid->columns.count && !grid->columns.items[end].starts_panel)
        end++;
    return end;
}

static bool has_room_for(const gp_grid *grid, size_t index)
{
    size_t own = span_of(grid, index, index + 1);
    size_t all = span_of(grid, 1, grid->columns.count);
    size_t lead = span_of(grid, 1, end_of_lead(grid));
    size_t room = room_beside(grid, NAME_IN_PANELS);

    if (all - own <= room_beside(grid, NAME_IN_ONE_PANEL))
        return all <= room;
    if (lead - own <= room_beside(grid, NAME_IN_LEAD))
        return lead <= room;

    /* The columns before it need a further panel anyway, which it may share. */
    return span_of(grid, index - 1, index + 1) <= room;
}

static void drop_columns_without_room(gp_grid *grid)
{
    for (size_t i = grid->columns.count; i-- > 1;) {
        gp_grid_column *column = &grid->columns.items[i];

        if (column->needs_spare_room && !has_room_for(grid, i)) {
            clear_column(grid, column);
            memmove(column, column + 1, (--grid->columns.count - i) * sizeof *column);
            grid->lacked_room = true;
        }
    }
}

/* A panel ends with the last row that has something to show in it. */
static int count_rows(const gp_grid *grid, size_t first, size_t end)
{
    for (size_t rows = grid->rows; rows > 0; rows--) {
        for (size_t i = first; i < end; i++) {
            if (grid->columns.items[i].cells[rows - 1].text.count)
                return (int)rows;
        }
    }
    return 0;
}

static void write_panels(gp_grid *grid, gp_text *text)
{
    size_t count = grid->columns.count;
    size_t longest = GP_MIN(grid->columns.items->width, LONGEST_NAME);
    bool only_panel = end_of_panel(grid, 1, room_beside(grid, NAME_IN_ONE_PANEL), true) == count;
    bool lead_fits = span_of(grid, 1, end_of_lead(grid)) <= room_beside(grid, NAME_IN_LEAD);

    for (size_t first = 1, end; first < count; first = end) {
        size_t room = room_beside(grid, only_panel                ? NAME_IN_ONE_PANEL
                                        : first == 1 && lead_fits ? NAME_IN_LEAD
                                                                  : NAME_IN_PANELS);

        end = end_of_panel(grid, first, room, only_panel);
        size_t name_width =
            GP_MIN(longest, GP_LINE_WIDTH - GP_MIN(room, span_of(grid, first, end)));

        gp_text_add(text, "\n");
        write_groups(grid, first, end, name_width, text);
        for (int row = -1, rows = count_rows(grid, first == 1 ? 0 : first, end); row < rows; row++)
            write_row(grid, first, end, name_width, row, text);
    }
}

void gp_grid_finish(gp_grid *grid, gp_text *text)
{
    if (!grid->failed) {
        measure_columns(grid);
        drop_columns_without_room(grid);
        write_panels(grid, text);
    }
    for (size_t i = 0; i < grid->columns.count; i++)
        clear_column(grid, &grid->columns.items[i]);
    gp_array_clear(&grid->columns);
    text->failed |= grid->failed;
}
