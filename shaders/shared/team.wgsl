// Divides the EXAMPLES examples of a fused kernel's workgroup among its threads. In a matrix product, each team of TEAM
// threads handles HELD examples, and each thread of the team handles one quad of their rows.
//
// uses: shared/entry
// constants: THREADS, TEAM

var<private> first_example: u32;
// This workgroup's index among those that split the work on the same examples, if several do.
var<private> shard: u32;
// The index of this thread's current example within its team. It is a constant once calls are inlined.
var<private> held: u32;

fn team_lane() -> u32 {
    return thread % TEAM;
}

// Selects one of the team's examples as the current one, and returns its index in the block.
fn turn_to(own: u32) -> u32 {
    held = own;
    return first_example + (own * (THREADS / TEAM) + thread / TEAM);
}
