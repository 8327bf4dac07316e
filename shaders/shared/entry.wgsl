// The entry point of every kernel.
//
// constants: THREADS
// calls: run

// This thread's index in its workgroup.
var<private> thread: u32;

// Workgroups are launched as a 2D grid, because one dimension holds only 65,535. The last row may have spare ones.
//
// The builtins must stay separate parameters that `main` itself reads. Otherwise naga leaves `num_workgroups` unset on
// DX12, and WGSL's uniformity analysis rejects barriers that depend on the workgroup's index.
@compute @workgroup_size(THREADS)
fn main(
    @builtin(workgroup_id) id: vec3u,
    @builtin(num_workgroups) grid: vec3u,
    @builtin(local_invocation_index) index: u32,
) {
    thread = index;
    run(id.y * grid.x + id.x);
}
