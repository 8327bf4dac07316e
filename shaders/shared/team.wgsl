// How a workgroup of the fused kernel shares out its EXAMPLES examples. In a matrix product, a team of TEAM threads
// takes HELD of them, and each thread of the team takes one quad of their rows.
//
// uses: shared/entry
// constants: THREADS, TEAM

var<private> first_example: u32;
// Which part of the examples' work is this workgroup's, where several share them.
var<private> shard: u32;
// Which of its team's examples a thread is working on. It is a constant once calls are inlined.
var<private> held: u32;

fn team_lane() -> u32 {
    return thread % TEAM;
}

// Turns to one of the team's examples, and gives its number in the block.
fn turn_to(own: u32) -> u32 {
    held = own;
    return first_example + (own * (THREADS / TEAM) + thread / TEAM);
}
