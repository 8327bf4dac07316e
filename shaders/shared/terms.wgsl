// Accumulates the terms of the objective, as (E, Ω, Ẽ, 0): the fit, the penalty and their weighted total.
//
// uses: shared/entry, shared/exchange
// constants: THREADS

// Each workgroup adds to its own entry, and the host sums the entries.
@group(1) @binding(5) var<storage, read_write> terms: array<vec4f>;

var<private> own_terms: vec4f;

fn store_terms(group: u32) {
    let sum = fold_lanes(own_terms, THREADS, false);
    if thread == 0u {
        terms[group] += sum;
    }
}
