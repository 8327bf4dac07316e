// Replaces each vector-Jacobian product g = Jᵀv, one per slab, by the tangent λ Σ_l (g·τ_l − s_l) τ_l, where s_l is the
// target derivative along the direction τ_l.
//
// The τ_l are DIRECTIONS slabs of the same buffer, and `targets` holds the s_l of the first KNOWN of them, as
// [direction][output]. If DIRECTIONS is 0, the τ_l are the input axes: `targets` is then [output][input], and the
// tensor at SCALES holds the length of each axis.
//
// uses: shared/entry, shared/uniforms, shared/block, parts/rows, parts/example_weight
// constants: FIRST_SLAB, LANES, ROWS_AT_ONCE, FIRST_DIRECTION, DIRECTIONS, KNOWN, SCALES
// settings: WEIGHT
// buffers: jets, targets

var<workgroup> residuals: array<array<f32, ROWS_AT_ONCE>, max(DIRECTIONS, 1u)>;

// `along_slabs` and `along_axes` each write the tangent, and return Σ_l (g·τ_l − s_l)².
fn along_slabs(lane: Lane, slab: u32, weight: f32) -> f32 {
    let example = lane.example;
    var squares = 0.0;
    for (var l = 0u; l < DIRECTIONS; l++) {
        var products = vec4f(0.0);
        for (var quad = lane.first; quad < lane.end; quad += LANES) {
            products += read_jets(example, slab, quad) * read_jets(example, FIRST_DIRECTION + l, quad);
        }
        var r = row_sum(products);
        if l < KNOWN {
            r = residual(vec4f(r), vec4f(read_targets(example, l, lane.index / 4u)[lane.index % 4u])).x;
        }
        squares += r * r;
        if leads(lane) {
            residuals[l][thread / LANES] = r;
        }
    }
    workgroupBarrier();
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        var tangent = vec4f(0.0);
        for (var l = 0u; l < DIRECTIONS; l++) {
            tangent += residuals[l][thread / LANES] * read_jets(example, FIRST_DIRECTION + l, quad);
        }
        write_jets(example, slab, quad, weight * tangent);
    }
    return squares;
}

fn along_axes(lane: Lane, slab: u32, weight: f32) -> f32 {
    var squares = vec4f(0.0);
    for (var quad = lane.first; quad < lane.end; quad += LANES) {
        var r = read_jets(lane.example, slab, quad);
        var lengths = vec4f(1.0);
        if KNOWN > 0u {
            lengths = tensors[SCALES + quad];
            r = residual(lengths * r, read_targets(lane.example, lane.index, quad));
        }
        squares += r * r;
        write_jets(lane.example, slab, quad, weight * lengths * r);
    }
    return row_sum(squares);
}

fn process(lane: Lane) {
    let own = example_weight(lane.example);
    var squares: f32;
    if DIRECTIONS > 0u {
        squares = own * along_slabs(lane, FIRST_SLAB + lane.index, own * WEIGHT * uniforms.scale);
    } else {
        squares = own * along_axes(lane, FIRST_SLAB + lane.index, own * WEIGHT * uniforms.scale);
    }
    count_terms(lane, 0.0, 0.5 * squares, 0.5 * WEIGHT * squares);
}
