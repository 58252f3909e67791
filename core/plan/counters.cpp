#include "core/plan/counters.h"

#include "core/support/text.h"

namespace fusebench {

const std::vector<CounterKind>& counterKinds() {
    static const std::vector<CounterKind> kinds{
        {"duration", "ns", "Duration under the profiler", "gpu__time_duration.sum"},
        {"memory_throughput", "%", "Memory", "dram__throughput.avg.pct_of_peak_sustained_elapsed"},
        {"memory_read", "B", "Read from memory", "dram__bytes_read.sum"},
        {"memory_written", "B", "Written to memory", "dram__bytes_write.sum"},
        {"l2_throughput", "%", "L2 cache", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
        {"l2_hit_rate", "%", "L2 hits", "lts__t_sector_hit_rate.pct"},
        {"issue_slots", "%", "Issue slots", "sm__inst_issued.avg.pct_of_peak_sustained_elapsed"},
        {"tensor_cores", "%", "Tensor cores",
         "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
        {"occupancy", "%", "Occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
        {"multiprocessors_active", "%", "Multiprocessors active",
         "sm__cycles_active.avg.pct_of_peak_sustained_elapsed"},
        {"instructions", "", "Warp instructions", "smsp__inst_executed.sum"},
        {"load_requests", "", "Load requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"},
        {"load_sectors", "", "Sectors loaded", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"},
        {"store_requests", "", "Store requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum"},
        {"store_sectors", "", "Sectors stored", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum"},
        {"local_load_sectors", "", "Sectors loaded from local memory",
         "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum"},
        {"local_store_sectors", "", "Sectors stored to local memory",
         "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum"},
        {"shared_throughput", "%", "Shared memory",
         "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum.pct_of_peak_sustained_elapsed"},
        {"shared_wavefronts", "", "Wavefronts of shared memory",
         "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
        {"bank_conflicts", "", "Bank conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
    };
    return kinds;
}

std::string describeStall(const std::string& reason) {
    static const std::map<std::string, std::string> meanings{
        {"barrier", "waiting at a barrier"},
        {"drain", "waiting for its stores to end"},
        {"gmma", "waiting for the tensor cores"},
        {"lg_throttle", "waiting for room in the queue to memory"},
        {"long_scoreboard", "waiting for global or local memory"},
        {"math_pipe_throttle", "waiting for an arithmetic unit"},
        {"mio_throttle", "waiting for room in the queue to shared memory"},
        {"no_instructions", "waiting for its next instruction"},
        {"not_selected", "ready, while another warp issues"},
        {"selected", "issuing"},
        {"short_scoreboard", "waiting for shared memory or a special function"},
        {"wait", "waiting for its last instruction's result"},
    };
    const auto found = meanings.find(reason);
    return found != meanings.end() ? found->second : "stalled by " + replaceAll(reason, "_", " ");
}

} // namespace fusebench
