// Moves pixels along the generators' flow and an elastic field, with bilinear sampling.
// In each mat2x4f, the columns are the x and the y of four points.
//
// uses: shared/block, shared/random, parts/items, parts/image
// constants: INTO, HEIGHT, COLUMNS, CELLS, TERMS, HAS_ELASTIC, ELASTIC, WARP_AMOUNTS
// settings: FIXED, SPREAD, ELASTIC_SIZE
// buffers: jets

const NODES = CELLS + 2u;

// Returns where each pixel ends up after following the generator's flow for unit time. That is a matrix exponential,
// computed from TERMS terms of its Taylor series.
fn flow(generator: mat3x4f, pixels: Pixels) -> mat2x4f {
    let start = mat2x4f(vec4f(pixels.x) - CENTRE.x, vec4f(pixels.y) - CENTRE.y);
    var moved = start;
    for (var term = TERMS; term > 0u; term--) {
        let along = mat2x4f(velocity(generator[0], moved[0], moved[1]), velocity(generator[1], moved[0], moved[1]));
        moved = start + along * (1.0 / f32(term));
    }
    return mat2x4f(moved[0] + CENTRE.x, moved[1] + CENTRE.y);
}

// Returns the quadratic B-spline weights of the three nodes around each position.
fn spline_weights(places: vec4f) -> mat3x4f {
    let ahead = fract(places);
    let behind = 1.0 - ahead;
    return mat3x4f(0.5 * behind * behind, 0.5 + ahead * behind, 0.5 * ahead * ahead);
}

// Returns each pixel's elastic displacement: a quadratic B-spline with random values at its nodes.
fn elastic_shift(pixels: Pixels) -> mat2x4f {
    let key = example_key(ELASTIC, pixels.example);
    let x = (vec4f(pixels.x) + 0.5) * f32(CELLS) / f32(COLUMNS);
    let y = (vec4f(pixels.y) + 0.5) * f32(CELLS) / f32(HEIGHT);
    var shift = mat2x4f();
    for (var down = 0u; down < 3u; down++) { // unroll
        for (var across = 0u; across < 3u; across++) { // unroll
            let nodes = (vec4u(y) + down) * NODES + vec4u(x) + across;
            let weights = spline_weights(y)[down] * spline_weights(x)[across];
            shift += mat2x4f(weights * random_uniforms(key, nodes), weights * random_uniforms(key, NODES * NODES + nodes));
        }
    }
    return ELASTIC_SIZE * shift;
}

fn process(example: u32, quad: u32) {
    let pixels = pixels_of(example, quad);
    var origin = flow(finite_move(example_key(WARP_AMOUNTS, example), FIXED, SPREAD), pixels);
    if HAS_ELASTIC {
        origin += elastic_shift(pixels);
    }
    let x = clamp(origin[0], vec4f(0.0), vec4f(2.0 * CENTRE.x));
    let y = clamp(origin[1], vec4f(0.0), vec4f(2.0 * CENTRE.y));
    let left = vec4i(x);
    let top = vec4i(y);
    let upper = mix(values_at(pixels, left, top), values_at(pixels, left + 1, top), fract(x));
    let lower = mix(values_at(pixels, left, top + 1), values_at(pixels, left + 1, top + 1), fract(x));
    write_jets(example, INTO, quad, mix(upper, lower, fract(y)));
}
