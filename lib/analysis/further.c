#include "analysis/further.h"

#include "analysis/main_origin.h"

typedef struct importer {
    gpuprof_report *report;
    const gpuprof_report *from;
    int64_t first_frame; /* the row in `report` of the first frame of `from` */
} importer;

size_t gp_report_find_kernel(const gpuprof_report *report, const gpuprof_kernel *kernel)
{
    size_t row = 0;

    while (row < report->kernels.count &&
           (report->kernels.items[row].device != kernel->device ||
            strcmp(report->kernels.items[row].mangled_name, kernel->mangled_name) != 0))
        row++;
    return row;
}

static int64_t frame_row(const importer *self, int64_t row)
{
    return row < 0 ? -1 : self->first_frame + row;
}

static bool add_frames_and_texts(const importer *self)
{
    gpuprof_report *report = self->report;
    bool added = true;

    for (size_t i = 0; added && i < self->from->frames.count; i++) {
        gpuprof_frame frame = self->from->frames.items[i];

        frame.caller = frame_row(self, frame.caller);
        added = gp_report_keep(report, &frame.file) && gp_report_keep(report, &frame.function) &&
                gp_array_push(&report->frames, frame);
    }
    for (size_t i = 0; added && i < self->from->source_texts.count; i++) {
        gp_source_text text = self->from->source_texts.items[i];

        added = gp_report_keep(report, &text.file) && gp_report_keep(report, &text.text) &&
                gp_array_push(&report->source_texts, text);
    }
    return added;
}

static bool add_line(const importer *self, gpuprof_source_line line)
{
    gpuprof_report *report = self->report;
    bool added = true;

    for (size_t i = 0; added && i < line.instruction_count; i++) {
        gpuprof_instruction each = self->from->instructions.items[line.first_instruction + i];

        each.source_line = (uint32_t)report->source_lines.count;
        each.chain = frame_row(self, each.chain);
        added = gp_report_keep(report, &each.cubin) && gp_report_keep(report, &each.function) &&
                gp_report_keep(report, &each.code) && gp_array_push(&report->instructions, each);
    }
    line.chain = frame_row(self, line.chain);
    return added && gp_report_keep(report, &line.file) && gp_report_keep(report, &line.text) &&
           gp_report_keep(report, &line.waits_for_file) &&
           gp_array_push(&report->source_lines, line);
}

static bool add_kernel(const importer *self, const gp_locations *locations, size_t from_row)
{
    size_t row = gp_report_find_kernel(self->report, &self->from->kernels.items[from_row]);
    gp_row_span lines = gp_report_lines_of(self->from, from_row);
    gp_main_origin origin;

    if (row == self->report->kernels.count)
        return true;

    bool added = gp_main_origin_of_kernel(self->report, locations, row, &origin);
    for (size_t i = lines.first; added && i < lines.end; i++) {
        gpuprof_source_line line = self->from->source_lines.items[i];

        line.kernel = (uint32_t)row;
        line.origin = origin.path;
        added = add_line(self, line);
    }
    return added;
}

bool gp_report_take_source(gpuprof_report *report, const gpuprof_report *from)
{
    importer self = {report, from, (int64_t)report->frames.count};
    gp_locations locations = {0};
    bool added =
        gp_locations_find(&locations, report) && add_frames_and_texts(&self) &&
        gp_array_append(&report->pc_sampling, from->pc_sampling.items, from->pc_sampling.count);

    for (size_t row = 0; added && row < from->kernels.count; row++)
        added = add_kernel(&self, &locations, row);
    gp_locations_clear(&locations);
    return added && gp_report_index_source(report);
}
