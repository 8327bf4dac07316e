// Turns each g = Jᵀv into the tangent λ Σ_l (g·τ_l − s_l) τ_l. LANES threads share each g.

// PLANES planes from FIRST_PLANE on are rewritten. DIRECTIONS planes from FIRST_DIRECTION on are read.
@group(1) @binding(0) var<storage, read_write> jets: array<f32>;
// Read: WANTED slopes for each example, K×D along the axes and L×K along planes.
@group(1) @binding(1) var<storage, read> wanted: array<f32>;
// Read: the axes' scales, at SCALES.
@group(1) @binding(2) var<storage, read> tensors: array<f32>;
// Added to: (E, Ω, Ẽ), one entry for each g.
@group(1) @binding(3) var<storage, read_write> terms: array<vec4f>;

var<workgroup> misses: array<f32, THREADS / LANES * max(DIRECTIONS, 1u)>;

@compute @workgroup_size(THREADS)
fn main(thread: Thread) {
    let lane = lane_of(thread, PLANES * clock.live, WIDTH);
    let example = lane.row % clock.live;
    let output = lane.row / clock.live;
    let own = jet_row(FIRST_PLANE + output, example) * STRIDE;
    let slopes = table_row(example) * WANTED;
    let weight = WEIGHT * clock.scale;
    var squares = 0.0;
    if DIRECTIONS == 0u {
        for (var d = lane.first; d < lane.end; d += LANES) {
            var miss = jets[own + d];
            var scale = 1.0;
            if WANTED > 0u {
                scale = tensors[SCALES + d];
                miss = residual(miss * scale, wanted[slopes + output * WIDTH + d]);
            }
            squares += miss * miss;
            jets[own + d] = weight * scale * miss;
        }
        squares = lane_sum(thread, squares);
    } else {
        let first_miss = thread.local / LANES * DIRECTIONS;
        for (var l = 0u; l < DIRECTIONS; l++) {
            var miss = 0.0;
            for (var d = lane.first; d < lane.end; d += LANES) {
                miss += jets[own + d] * jets[jet_row(FIRST_DIRECTION + l, example) * STRIDE + d];
            }
            miss = lane_sum(thread, miss);
            if l * PLANES < WANTED {
                miss = residual(miss, wanted[slopes + l * PLANES + output]);
            }
            squares += miss * miss;
            if leads(lane) {
                misses[first_miss + l] = miss;
            }
        }
        workgroupBarrier();
        for (var d = lane.first; d < lane.end; d += LANES) {
            var tangent = 0.0;
            for (var l = 0u; l < DIRECTIONS; l++) {
                tangent += misses[first_miss + l] * jets[jet_row(FIRST_DIRECTION + l, example) * STRIDE + d];
            }
            jets[own + d] = weight * tangent;
        }
    }
    if leads(lane) {
        terms[lane.row] += 0.5 * squares * clock.scale * vec4f(0.0, 1.0, WEIGHT, 0.0);
    }
}
