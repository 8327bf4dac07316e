// Computes the gradients of several layers at once: δW = Σ z δᵀ over the rows of all SLABS slabs, and δb = Σ δa.
//
// The rows are split into SLOTS ranges, each with its own workgroups and its own gradient slot. In each range, the
// first BIAS_GROUPS workgroups sum the biases, and each of the other TILES sums one tile of one layer's weights.
//
// Each entry of LEFTS, RIGHTS and ADJOINTS is a buffer's first quad, its number of slabs and its width. Each entry of
// WEIGHT_TENSORS and BIAS_TENSORS is the `tensor` argument of `store_gradient`, followed by the index of that tensor's
// first tile (for weights) or first thread (for a bias).
//
// uses: shared/entry, shared/uniforms, shared/block, shared/gradient, parts/product, parts/partial_sums
// constants: THREADS, SLABS, SLOTS, TILES, BIAS_GROUPS, ROWS, VECTORS, ACROSS, DENSE, HAS_GATHERED, GATHERED_TENSOR
// constants: LAYERS, LEFTS, RIGHTS, WEIGHT_TENSORS, BIASES, ADJOINTS, BIAS_TENSORS
// buffers: gathered

// The operands of this workgroup's layer: z on the left and δ on the right, or the reverse if the weights are tied.
var<private> left: vec3u;
var<private> right: vec3u;
var<private> left_is_gathered: bool;

fn quads_in(buffer: vec3u) -> u32 {
    return (buffer.z + 3u) / 4u;
}

fn start_of(buffer: vec3u, example: u32, slab: u32) -> u32 {
    return buffer.x + (example * buffer.y + slab) * quads_in(buffer);
}

// Returns the address of a row. DENSE means that every buffer has exactly SLABS slabs, so the rows are contiguous.
fn row_start(buffer: vec3u, index: u32) -> u32 {
    return select(start_of(buffer, index / SLABS, index % SLABS), buffer.x + index * quads_in(buffer), DENSE);
}

fn row_left(index: u32) -> u32 {
    if left_is_gathered {
        return row_gathered(index / SLABS, index % SLABS);
    }
    return row_start(left, index);
}

fn load_left(start: u32, quad: u32) -> vec4f {
    if left_is_gathered {
        return load_gathered(start, quad);
    }
    return jets[start + quad];
}

fn row_right(index: u32) -> u32 {
    return row_start(right, index);
}

fn load_right(start: u32, quad: u32) -> vec4f {
    return jets[start + quad];
}

// Returns the start and end of a slot's share of `count` rows.
fn run_of(slot: u32, count: u32) -> vec2u {
    return min(vec2u(slot, slot + 1u) * ((count + SLOTS - 1u) / SLOTS), vec2u(count));
}

fn sum_weights(slot: u32, index: u32) {
    var tensor = vec4u(0u);
    for (var layer = 0u; layer < LAYERS; layer++) { // unroll
        if index >= WEIGHT_TENSORS[layer].w {
            tensor = WEIGHT_TENSORS[layer];
            left = LEFTS[layer];
            right = RIGHTS[layer];
        }
    }
    let across = (quads_in(right) + VECTORS * ACROSS - 1u) / (VECTORS * ACROSS);
    let tile = vec2u((index - tensor.w) % across, (index - tensor.w) / across);
    let rows = run_of(slot, SLABS * uniforms.count);
    // Each branch gets its own inlined copy of the product, which keeps this test out of the inner loop.
    if HAS_GATHERED && tensor.x == GATHERED_TENSOR {
        left_is_gathered = true;
        multiply(tile, rows.x, rows.y);
    } else {
        multiply(tile, rows.x, rows.y);
    }
    add_parts(has_results());
    for (var own = 0u; own < ROWS; own++) { // unroll
        let input = thread_row(tile) * ROWS + own;
        for (var vector = 0u; vector < VECTORS; vector++) { // unroll
            let quad = result_quad(tile, vector);
            if has_results() && input < left.z && quad < quads_in(right) {
                store_gradient(tensor.xyz, slot, input * quads_in(right) + quad, sums[own * VECTORS + vector]);
            }
        }
    }
}

fn sum_bias(slot: u32, index: u32) {
    var tensor = vec4u(0u);
    var adjoints = vec3u(0u);
    for (var bias = 0u; bias < BIASES; bias++) { // unroll
        if index >= BIAS_TENSORS[bias].w {
            tensor = BIAS_TENSORS[bias];
            adjoints = ADJOINTS[bias];
        }
    }
    let quad = index - tensor.w;
    let examples = run_of(slot, uniforms.count);
    if quad < quads_in(adjoints) {
        var sum = vec4f(0.0);
        // Issue eight loads at a time, so that their latencies overlap.
        for (var first = examples.x; first < examples.y; first += 8u) {
            for (var next = 0u; next < 8u; next++) { // unroll
                sum += select(vec4f(0.0), jets[start_of(adjoints, first + next, 0u) + quad], first + next < examples.y);
            }
        }
        store_gradient(tensor.xyz, slot, quad, sum);
    }
}

fn run(group: u32) {
    let slot = group / (BIAS_GROUPS + TILES);
    let index = group % (BIAS_GROUPS + TILES);
    if slot < SLOTS && index >= BIAS_GROUPS {
        sum_weights(slot, index - BIAS_GROUPS);
    } else if slot < SLOTS {
        sum_bias(slot, index * THREADS + thread);
    }
}
