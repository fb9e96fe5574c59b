/* The CSV tables: missing is empty, and no name can become a formula or break a row. */
#include "../check.h"
#include "sample.h"

static void check_csv(const gpuprof_report *report, gpuprof_format format, const char *part)
{
    char *text = sample_format(report, format);

    CHECK_CONTAINS(text, part);
    free(text);
}

static void check_name(const char *name, const char *line_start)
{
    gpuprof_report *report = sample_empty("");

    sample_add_kernel(report, name, name, 1);
    sample_add_range(report, name, -1, 1);
    check_csv(report, GPUPROF_FORMAT_KERNEL_CSV, line_start);
    check_csv(report, GPUPROF_FORMAT_RANGE_CSV, line_start);
    gp_report_free(report);
}

int main(void)
{
    gpuprof_report *report = sample_report(4);

    check_csv(report, GPUPROF_FORMAT_KERNEL_CSV,
              "name,demangled_name,mangled_name,device,launches,bound,faults,roof_percent,"
              "recoverable_ns,evidence,duration_ns,dram_read_bytes,achieved_occupancy,notes\n"
              "scale,\"void scale<float>(float*)\",_Z,0,2,dram,,92.5,100000,"
              "\"DRAM is at 92% of its peak.\",3000000,1073741824,0.30000000000000004,"
              "achieved_occupancy:estimated\n"
              "gather,gather(int*),_Z,0,2,latency,\"uncoalesced spills\",20,750000,"
              "\"No unit is busy.\",1000000,,40,"
              "\"dram_read_bytes:missing:lost achieved_occupancy:inflated:incomplete:lost\"\n");
    check_csv(report, GPUPROF_FORMAT_LAUNCH_CSV,
              "name,start_ns,kernel_row,range,range_row,device,stream,order,graph,grid_x,grid_y,"
              "grid_z,block_x,block_y,block_z,registers,shared_bytes,issue_ns,thread,origin_row,"
              "location,file,line,function,op,backward,module,shapes,duration_ns,dram_read_bytes,"
              "achieved_occupancy,notes\n"
              "scale,1001,0,step/forward,1,0,7,0,0,4096,2,1,256,1,1,32,1024,0,0,,,,,,,,,,1500,1,"
              "33.333333333333336,\n"
              "gather,3001,1,step/forward,1,0,7,1,0,4096,2,1,256,1,1,,,0,0,,,,,,,,,,,,25,");
    check_csv(report, GPUPROF_FORMAT_TRANSFER_CSV,
              "start_ns,kind,bytes,duration_ns,range,range_row,device,stream,order,pageable,"
              "issue_ns,thread,origin_row,location,file,line,function,op,backward,module,shapes\n"
              "10,host_to_device,1048576,900,step,0,0,8,0,0,0,0,,,,,,,,,\n");
    check_csv(
        report, GPUPROF_FORMAT_RANGE_CSV,
        "name,path,parent,calls,launches,duration_ns,dram_read_bytes,achieved_occupancy,notes\n"
        "step,step,,1,2,4000000,1,1,\n"
        "forward,step/forward,0,1,2,3000000,1,1,\n");
    gp_report_free(report);

    check_name("=1+1", "\n\"'=1+1\",");
    check_name(" @sum", "\n\"' @sum\",");
    check_name("-x", "\n\"'-x\",");
    check_name("a;+1", "\n\"a;'+1\",");
    check_name("\t=1", "\n\\x09=1,");
    check_name("a,\"b\"\r\n\xff", "\n\"a,\"\"b\"\"\\x0d\\x0a\xef\xbf\xbd\",");
    return check_result();
}
